"""Ordinary text, so that a scorer has seen something besides its own training file."""

from importlib.resources import files


def background() -> list[str]:
    """Model-written sentences of news, mail, chat, science and lists, dense in names of many kinds."""
    return files("evertag.packs").joinpath("background.txt").read_text(encoding="utf-8").splitlines()

"""What the command line does for every command."""

import json

import pytest
import shell
from file_fixtures import evertag_with_names, write  # noqa: F401  pytest finds them here.

from evertag.cli import main


@pytest.mark.parametrize("command", [[], ["tag"], ["learn"]])
def test_help_shows_no_value_beside_a_flag(command):
    shown = shell.run(*command, "--help").out
    assert "--help" in shown and "bool" not in shown.lower()


def test_on_windows_only_wildcards_in_paths_are_expanded(evertag_with_names, write, monkeypatch):  # noqa: F811
    monkeypatch.setattr(main, "_SHELL_EXPANDS_WILDCARDS", False)
    write("two", "b.txt")
    monkeypatch.chdir(write("one", "a.txt").parent)
    for arguments, texts in ((["*.txt"], ["one", "two"]), (["--text", "*.txt"], ["*.txt"])):
        assert [json.loads(line)["text"] for line in evertag_with_names("tag", *arguments).out.splitlines()] == texts


def test_typer_is_told_to_expand_nothing(monkeypatch):
    told = {}
    monkeypatch.setattr(main, "app", lambda _, **options: told.update(options))
    main.main()
    assert told["windows_expand_args"] is False

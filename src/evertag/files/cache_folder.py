"""The folder for what evertag keeps between runs, and can do without."""

import os
from pathlib import Path


def cache_home() -> Path:
    home = os.environ.get("EVERTAG_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "evertag"
    return Path(os.path.expanduser(home))  # noqa: PTH111  Path's own raises for a user with no home.

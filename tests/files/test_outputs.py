"""--out never costs the user a file, or the work of a run."""

import os
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from evertag.errors import EvertagError
from evertag.files.outputs import open_output

on_posix = pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes or signals")


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path_factory.mktemp("cache")))


def test_only_an_untouched_earlier_output_is_replaced(evertag_with_names, write):
    def tag(text, *more):
        return evertag_with_names("tag", "--text", text, "--out", out, *more)

    out = write("my,own\n", "a.csv")
    refused = tag("Zoë")
    assert (refused.code, "--overwrite" in refused.err, out.read_text()) == (2, True, "my,own\n")
    assert (tag("Zoë", "--overwrite").code, tag("Oslo").code, "Oslo" in out.read_text()) == (0, 0, True)
    out.write_text(corrected := out.read_text().replace("Oslo,,Oslo,", "Oslo,Oslo,,"))
    assert (tag("Oslo").code, out.read_text()) == (2, corrected)
    out.write_text("")
    assert tag("Oslo").code == 0


def test_work_is_kept_when_the_file_is_open_in_excel(write, monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    out = write("old", "a.csv")
    write("other", "a-2.csv")
    monkeypatch.setattr(Path, "replace", refuse)
    with (
        pytest.raises(EvertagError, match=r"saved as .*a-3\.csv"),
        open_output(out, command="tag", overwrite=True) as to,
    ):
        to.write(b"new")
    assert {p.name: p.read_text() for p in out.parent.iterdir()} == {
        "a.csv": "old",
        "a-2.csv": "other",
        "a-3.csv": "new",
    }


def test_a_file_saved_during_the_run_is_kept(tmp_path):
    with pytest.raises(EvertagError, match="meanwhile"), open_output(tmp_path / "a.csv", command="tag") as stream:
        stream.write(b"ours")
        (tmp_path / "a.csv").write_text("theirs")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": "theirs", "a-2.csv": "ours"}


@on_posix
@pytest.mark.parametrize(
    ("before", "private", "after"), [(0o600, False, 0o600), (0o664, False, 0o664), (0o644, True, 0o600)]
)
def test_modes(write, before, private, after):
    (out := write("old")).chmod(before)
    with open_output(out, command="tag", overwrite=True, private=private) as stream:
        stream.write(b"new")
    assert stat.S_IMODE(out.stat().st_mode) == after


@on_posix
def test_sigterm_leaves_nothing(tmp_path):
    program = (
        "import types; from evertag.cli import main, options; "
        "tagger = types.SimpleNamespace(types=(), tag_documents=lambda given, **_: given); "
        "options.open_tagger = lambda *_, **__: tagger; "
        "main.main()"
    )
    command = [sys.executable, "-c", program, "tag", "model", "--out", tmp_path / "a.xlsx"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}) as process:
        process.stdin.write(b"Anna Berg\n" * 10)
        process.stdin.flush()
        while not list(tmp_path.glob("*.part")) and process.poll() is None:
            time.sleep(0.05)
        time.sleep(0.2)
        process.terminate()
        assert (process.wait(), list(tmp_path.iterdir())) == (128 + signal.SIGTERM, [])

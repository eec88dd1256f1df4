import hashlib
import os
import threading

import pytest

from evertag import EvertagError
from evertag.files import checksums
from evertag.files.cache import find_entry, make_entry


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def add(digit, n_bytes=1000):
    name = f"{digit * 16}-test"
    folder = make_entry(name, lambda folder: (folder / "data").write_bytes(bytes(n_bytes)))
    os.utime(folder, (int(digit), int(digit)))
    return name


def test_the_least_recently_used_entries_go_first_and_nothing_else_does(cache, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE_GB", "0.0000035")
    first, second, third = add("1"), add("2"), add("3")
    (cache / "mine").mkdir()
    (cache / "mine" / "notes").write_bytes(bytes(10_000))
    assert find_entry(first)
    fourth = add("4")
    assert {path.name for path in cache.iterdir()} == {first, third, fourth, "mine"}
    assert find_entry(second) is None


def test_an_entry_over_the_limit_is_kept_until_the_next(cache, monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE_GB", "0")
    assert find_entry(add("1"))
    second = add("2")
    assert [path.name for path in cache.iterdir()] == [second]


def test_a_limit_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("EVERTAG_CACHE_GB", "10GB")
    with pytest.raises(EvertagError, match="EVERTAG_CACHE_GB is '10GB'"):
        add("1")


def test_a_second_writer_waits_for_the_first_and_writes_nothing():
    name = "0" * 16 + "-test"
    seen = []

    def read():
        seen.append((make_entry(name, seen.append) / "data").read_text())

    second = threading.Thread(target=read)

    def write(folder):
        second.start()
        second.join(0.2)
        assert find_entry(name) is None
        (folder / "data").write_text("first")

    make_entry(name, write)
    second.join()
    assert seen == ["first"]


def test_a_writer_that_fails_leaves_nothing(cache):
    with pytest.raises(ZeroDivisionError):
        make_entry("0" * 16 + "-test", lambda folder: 1 / 0)
    assert not list(cache.iterdir())


def test_a_large_file_is_hashed_again_only_once_it_is_touched(tmp_path, monkeypatch):
    monkeypatch.setattr(checksums, "_LARGE_BYTES", 1)
    monkeypatch.setattr(checksums, "_SETTLED_SECONDS", -1)
    path = tmp_path / "weights"
    path.write_bytes(b"old")
    os.utime(path, (1, 1))
    assert checksums.checksum(path) == hashlib.sha256(b"old").hexdigest()
    with monkeypatch.context() as patch:
        patch.delattr(checksums, "_hash_file")
        assert checksums.checksum(path) == hashlib.sha256(b"old").hexdigest()
    path.write_bytes(b"new")
    assert checksums.checksum(path) == hashlib.sha256(b"new").hexdigest()

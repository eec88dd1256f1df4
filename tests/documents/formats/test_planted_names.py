"""What every format must do with a file that has a name in every kind of part."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from planted_documents import KEPT, KINDS, everything_in, plant, read_back, read_records, read_text, remove

from evertag.errors import EvertagError


def invent_names(seed, n=150):
    """Words that are nowhere else in a file, and of which none is a part of another. Some have accents."""
    rng = random.Random(seed)
    words = {"".join(rng.choice("bdgklmnprstv") + rng.choice("aeiouaeiouöé") for _ in range(4)) for _ in range(3 * n)}
    words = rng.sample(sorted(words), 2 * n)
    return [f"{first.title()} {last.title()}" for first, last in zip(words[:n], words[n:], strict=True)]


def match_any(names):
    return re.compile("|".join(word for name in names for word in name.split()), re.IGNORECASE)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS)
def test_another_library_finds_no_planted_name_in_the_copy(kind, seed):
    names = invent_names(seed)
    content = plant(kind, names)
    pattern = match_any(names)
    assert len(set(pattern.findall(everything_in(f"a.{kind}", content)))) >= 20

    copy = remove(f"a.{kind}", content, pattern)

    left = everything_in(f"a.{kind}", copy)
    assert pattern.findall(left) == []
    assert KEPT in left
    text, unreadable = read_back(f"a.{kind}", copy)
    assert pattern.findall(text) == []
    assert unreadable == []


@pytest.mark.parametrize("kind", KINDS)
def test_reading_back_finds_each_name_that_a_copy_has_kept(kind):
    names = invent_names(3)
    copy = remove(f"a.{kind}", plant(kind, names), KEPT)
    pattern = match_any(names)

    kept = set(map(str.lower, pattern.findall(everything_in(f"a.{kind}", copy))))
    found = set(map(str.lower, pattern.findall(read_back(f"a.{kind}", copy)[0])))

    assert len(kept) >= 20
    assert kept - found == set()


@pytest.mark.parametrize("kind", KINDS)
def test_the_writer_asks_about_the_passages_that_the_reader_gave(kind):
    content = plant(kind, invent_names(4))
    given = {passage for record in read_records(f"a.{kind}", content) for passage in record.passages}
    asked = []

    remove(f"a.{kind}", content, KEPT, asked=asked)

    assert set(asked) <= given
    # A PDF's copy has only the picture of a field.
    assert {passage.label for passage in given - set(asked)} <= {"client"}


@pytest.mark.parametrize("kind", ["html", "md", "eml", "mbox"])
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_text_with_nothing_to_remove_is_copied_byte_for_byte(kind, line_end):
    content = plant(kind, invent_names(5)).replace(b"\n", line_end)
    assert remove(f"a.{kind}", content, "Nobody") == content


@pytest.mark.parametrize("kind", ["html", "md", "eml", "mbox"])
def test_line_ends_and_a_byte_order_mark_do_not_change_the_text(kind):
    content = plant(kind, invent_names(6))
    assert read_text(f"a.{kind}", b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n")) == read_text(f"a.{kind}", content)


@pytest.mark.parametrize("kind", ["docx", "pdf", "html", "eml", "mbox", "zip"])
def test_a_format_is_told_by_its_content(kind):
    content = plant(kind, invent_names(7))
    assert read_text("download", content) == read_text(f"A.{kind.upper()}", content)


@pytest.mark.parametrize("kind", KINDS)
def test_a_damaged_file_is_read_or_refused_with_its_name(kind):
    rng = random.Random(8)
    content = plant(kind, invent_names(8))
    for _ in range(15):
        start = rng.randrange(len(content))
        damaged = content[:start] + rng.randbytes(rng.randrange(4)) + content[start + rng.choice([1, 40, 10**6]) :]
        try:
            read_records(f"a.{kind}", damaged)
            read_back(f"a.{kind}", remove(f"a.{kind}", damaged, KEPT, drop=True))
        except EvertagError as error:
            assert str(error).startswith(f"a.{kind}")


def test_threads_can_read_pdfs_at_once():
    content = plant("pdf", invent_names(9))
    with ThreadPoolExecutor(4) as pool:
        texts = set(pool.map(lambda _: read_text("a.pdf", content), range(24)))
    assert texts == {read_text("a.pdf", content)}

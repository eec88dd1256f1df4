"""HTML and Markdown."""

import base64

import pytest
from planted_documents import read_back, read_records, read_text, remove

NAME = r"Anna\s+Bergman"
PICTURE = "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n a signature").decode()


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("<p>Anna <b> Berg</b>man\n  called</p><p>Oslo", "Anna Bergman called\n\nOslo"),
        ("<TABLE><TR><TD>Anna<TD>Oslo</TABLE><ul><li>One<li>Two</ul>", "Anna\n\nOslo\n\nOne\n\nTwo"),
        ("Anna<br>\nOslo", "Anna\nOslo"),
        ("<pre>a  b\r\nc</pre> d\ne", "a  b\nc\n\nd e"),
        ("Nystr&ouml;m &#38; S&#xF8;n, AT&T &lt;3", "Nyström & Søn, AT&T <3"),
        ('<script>if (a<b) "<p>x"</script ><style>p {}</style><!-- <p>y -->z', "z"),
        ("<a title='a > b' href=x>Anna</a> and 1 < 2", "Anna and 1 < 2"),
        ("<a>Bergman</a><a>Oslo</a>", "Bergman Oslo"),
        ("Bergman<sup><a>12</a></sup> has 4 m<sup>2</sup> on the 1<sup>st</sup>", "Bergman 12 has 4 m2 on the 1st"),
        ('<?xml version="1.0"?><!DOCTYPE html><script src="a"/>Text', "Text"),
        ("", ""),
    ],
)
def test_the_text_of_a_page(source, text):
    assert read_text("a.html", source.encode()) == text


@pytest.mark.parametrize(
    ("declared", "encoding", "word"),
    [
        ("windows-1251", "cp1251", "Москва"),
        ("Shift_JIS", "cp932", "東京①"),
        ("iso-8859-1", "cp1252", "Søn’s"),
        ("iso-8859-1", "utf-8", "Søn’s"),
        ("utf-8", "cp1252", "Søn’s"),
        ("utf-16", "utf-16", "Søn’s"),
        ("nonsense", "utf-8", "Søn’s"),
    ],
)
def test_a_page_is_read_and_written_in_the_encoding_that_it_has(declared, encoding, word):
    source = f'<meta http-equiv="Content-Type" content="text/html; charset={declared}"><p>Anna Bergman, {word}'
    assert read_text("a.html", source.encode(encoding)) == f"Anna Bergman, {word}"
    assert remove("a.html", source.encode(encoding), NAME) == source.replace("Anna Bergman", "[PER]").encode(encoding)


def test_the_title_stands_beside_the_text():
    (record,) = read_records("a.html", b"<title>Bills &amp; more</title><p title=Other>Text")
    assert (record.document().text, record.extra) == ("Text", {"title": "Bills & more"})


def test_a_copy_changes_only_the_name():
    source = "<P class=x>Dear Anna&nbsp;<b>Bergman</b> &amp; co<a href='/Anna%20Bergman?a=%2F'>"
    expected = "<P class=x>Dear [PER]<b></b> &amp; co<a href='/PER?a=%2F'>"
    assert remove("a.html", source.encode(), NAME).decode() == expected


@pytest.mark.parametrize("source", [b'<p>Text <a title="Ask Anna Bergman', b"<p>If a <b then ask Anna Bergman now</p>"])
def test_a_name_in_a_broken_tag_is_removed(source):
    assert b"Anna" not in remove("a.html", source, NAME)


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.html", f'<img src="{PICTURE}">'),
        ("a.html", f"<style>p{{background:url({PICTURE})}}"),
        ("a.md", f"![]({PICTURE})"),
    ],
)
def test_a_picture_in_the_source_is_named_and_can_be_dropped(name, source):
    (part,) = [part for record in read_records(name, source.encode()) for part in record.unreadable]
    assert part.picture
    assert read_back(name, source.encode())[1]
    assert read_back(name, remove(name, source.encode(), NAME, drop=True))[1] == []


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("# Anna\nOslo is **far** _away_.", "Anna\n\nOslo is far away."),
        ("Anna\n====\nOslo", "Anna\n\nOslo"),
        ("> Anna\r\n> Bergman\r\n>\r\n> Oslo", "Anna\nBergman\n\nOslo"),
        ("- Anna\n  Bergman\n- [x] Oslo\n\n1. One\n2. Two", "Anna\nBergman\n\nOslo\n\nOne\n\nTwo"),
        ("It was in\n1984. Then in Quebec\n- died there", "It was in\n1984. Then in Quebec\n\ndied there"),
        ('[Anna](http://a.example/b_(c) "title") and [Oslo][1][^2]\n\n[1]: http://a.example', "Anna and Oslo"),
        ("| Anna | Oslo |\n|:--|--:|\n| a | b |", "Anna\n\nOslo\n\na\n\nb"),
        (
            r"snake_case, 2*3, a * b, \*c\*, `*d*`, [e], <Anna Berg>",
            "snake_case, 2*3, a * b, *c*, *d*, [e], <Anna Berg>",
        ),
        ("```python\n# *Anna*\n```\nOslo", "# *Anna*\n\nOslo"),
        ("---\nauthor: Anna\n---\nOslo", "Oslo"),
        ("---\rauthor: Anna\r---\r# Oslo\rBergen", "Oslo\n\nBergen"),
        ("If a <b then, ask Anna.\n\nOslo > all", "If a <b then, ask Anna.\n\nOslo > all"),
        ("[Anna]: hello there", "[Anna]: hello there"),
    ],
)
def test_the_text_of_markdown(source, text):
    assert read_text("a.md", source.encode()) == text


def test_markdown_keeps_its_lines_when_a_wrapped_name_is_removed():
    assert remove("a.md", b"> Ask Anna\n> Bergman now.\n", NAME) == b"> Ask [PER]\n>  now.\n"

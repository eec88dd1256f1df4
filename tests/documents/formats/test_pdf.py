import io

import numpy as np
import pypdf
import pypdfium2 as pdfium
import pytest
from planted_documents import (
    make_pdf,
    pdf_stream,
    pdf_string,
    pdf_text,
    plant,
    read_back,
    read_records,
    read_text,
    remove,
)

from evertag.documents.formats.pdf import painting
from evertag.documents.formats.pdf.words import Box
from evertag.documents.passages import Hint
from evertag.errors import EvertagError

NAME = "Anna Bergman"
SCAN = "q 400 0 0 300 0 0 cm /Picture Do Q\n"
LOGO = "q 30 0 0 30 300 200 cm /Picture Do Q\n"
CURVES = "30 30 m " + "".join(f"{i} 50 {i} 10 {i + 2} 30 c " for i in range(30, 200, 2)) + "S\n"


def write_lines(x, y, lines, size=10):
    return "".join(pdf_text(x, y - 1.2 * size * i, line, size) for i, line in enumerate(lines))


def render(content, page=0):
    pdf = pdfium.PdfDocument(content)
    pixels = pdf[page].render(150 / 72, rev_byteorder=True).to_numpy()[:, :, 0].copy()
    pdf.close()
    return pixels


def test_columns_that_are_drawn_a_row_at_a_time_are_read_one_after_the_other():
    left = [f"the left column has its line {i}" for i in range(10)]
    right = [f"the right column has its line {i}" for i in range(10)]
    rows = (pdf_text(30, 250 - 12 * i, left[i], 10) + pdf_text(220, 250 - 12 * i, right[i], 10) for i in range(10))
    assert read_text("a.pdf", make_pdf(["".join(rows)])).split() == " ".join(left + right).split()


def test_a_name_goes_on_past_a_footnote_a_page_number_and_a_running_head():
    head = pdf_text(30, 280, "Annual report", 10)
    body = ["The complaint about the late bill was written", "in March and was signed that week by Anna"]
    first = head + write_lines(30, 100, body) + pdf_text(30, 50, "1 A note on the bill.", 7) + pdf_text(200, 15, "1")
    second = head + pdf_text(30, 240, "Bergman of Oslo.", 10) + pdf_text(200, 15, "2")
    assert read_text("a.pdf", make_pdf([first, second])) == (
        f"Annual report\n\n{' '.join(body)}\nBergman of Oslo.\n\n1 A note on the bill.\n\n1\n\nAnnual report\n\n2"
    )


def test_the_cells_of_a_table_are_parted():
    rows = [(NAME, "Oslo", "Sales"), ("Thomas Lindgren", "New York", "Legal")]
    cells = (pdf_text(30 + 120 * j, 200 - 14 * i, cell) for i, row in enumerate(rows) for j, cell in enumerate(row))
    assert read_text("a.pdf", make_pdf(["".join(cells)])) == "\n\n".join(map("\t".join, rows))


def test_the_lines_of_an_address_and_a_heading_are_not_joined():
    page = write_lines(30, 250, [NAME, "Storgata 12", "Oslo"])
    page += write_lines(30, 180, ["Oslo", "Thomas Lindgren wrote to us about the bill, and", "we answered."])
    assert read_text("a.pdf", make_pdf([page])) == (
        f"{NAME}\nStorgata 12\nOslo\n\nOslo\n\nThomas Lindgren wrote to us about the bill, and we answered."
    )


def test_a_hyphen_keeps_its_line_end_and_a_raised_mark_is_a_word_of_its_own():
    page = pdf_text(30, 200, "It was signed by Anna Berg-") + "BT /F 12 Tf 30 186 Td (man) Tj /F 8 Tf 4 Ts (2) Tj ET"
    assert read_text("a.pdf", make_pdf([page])) == "It was signed by Anna Berg-\nman 2"


def test_a_sentence_in_a_narrow_cell_is_unwrapped_and_a_list_of_names_is_not():
    sentence = ["It was signed", "by Thomas", "Lindgren, Anna", "Bergman and", "the others."]
    names = ["Anna Bergman", "Thomas Lindgren", "Will Brown Jr."]
    page = write_lines(30, 250, sentence) + write_lines(30, 150, names)
    assert read_text("a.pdf", make_pdf([page])) == " ".join(sentence) + "\n\n" + "\n".join(names)


@pytest.mark.parametrize(("mark", "note"), [("3", "3 Bergman left."), ("4", "3Bergman left.")])
def test_a_notes_number_is_parted_from_its_first_word_if_a_mark_points_to_it(mark, note):
    page = pdf_text(30, 50, "3Bergman left.", 7)
    page = f"BT /F 12 Tf 30 186 Td (It was signed.) Tj /F 8 Tf 4 Ts ({mark}) Tj 0 Ts ET\n{page}"
    assert read_text("a.pdf", make_pdf([page])) == f"It was signed. {mark}\n\n{note}"


def test_the_lines_of_a_skewed_scan_with_guessed_sizes_are_one_paragraph():
    lines = [
        "The complaint about the late bill was signed by Anna",
        "Bergman of Oslo and was sent to us in the spring",
        "by post.",
    ]
    page = "".join(
        f"BT /F {size} Tf 3 Tr .999 .035 -.035 .999 30 {200 - 13 * i} Tm {pdf_string(line)} Tj ET "
        for i, (line, size) in enumerate(zip(lines, (11, 12, 10.5), strict=True))
    )
    (record,) = read_records("a.pdf", make_pdf([SCAN + page]))
    assert record.document().text == " ".join(lines)
    assert [(part.picture, part.main) for part in record.unreadable] == [(True, False)]


def test_fields_comments_properties_and_attachments_are_read():
    records = read_records("a.pdf", plant("pdf", [NAME]))
    passages = {(one.place.part, one.label, one.hint) for one in records[0].passages if NAME in one.text}
    assert passages >= {
        ("form field", "client", Hint.PROSE),
        ("note", "", Hint.PROSE),
        ("note", "author", Hint.NAME),
        ("link", "", Hint.STRING),
        ("properties", "Author", Hint.NAME),
    }
    assert [text for record in records[1:] if (text := record.document().text)] == [
        f"Pinned by {NAME}.",
        f"Attached by {NAME}.",
    ]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("matrix", ["1 0 0 1 90 150", "0 1 -1 0 200 70", "-1 0 0 -1 300 150", ".8 .6 -.6 .8 120 80"])
def test_the_box_hides_all_of_the_name_and_none_of_the_rest(matrix, rotation):
    def make_page(name_mode, rest_mode):
        text = f"{rest_mode} Tr (Dear ) Tj {name_mode} Tr {pdf_string('Åsa Nyqvist')} Tj {rest_mode} Tr ( and all) Tj"
        return make_pdf([f"BT /F 14 Tf {matrix} Tm {text} ET"], f"/Rotate {rotation} /CropBox [20 30 380 270]")

    name = render(make_page(0, 3)) < 255
    rest = render(make_page(3, 0)) < 128
    copy = remove("a.pdf", make_page(0, 0), "Åsa Nyqvist")
    image = pypdf.PdfReader(io.BytesIO(copy)).pages[0]["/Resources"]["/XObject"]["/Page"]
    pixels = np.frombuffer(image.get_data(), np.uint8).reshape(name.shape)

    assert name.any()
    assert not pixels[name].any()
    if "." not in matrix:
        assert np.array_equal(pixels[rest], render(make_page(0, 0))[rest])
        assert " ".join(read_back("a.pdf", copy)[0].split()) in ("Dear [PER] and all", "all and [PER] Dear")


def test_a_box_that_misses_its_letters_is_found_by_reading_back(monkeypatch):
    monkeypatch.setattr(painting, "_find_extent", lambda page, index: Box(300, 20, 340, 32))
    assert NAME in read_back("a.pdf", remove("a.pdf", make_pdf([pdf_text(30, 200, f"Ask {NAME}.")]), NAME))[0]


def test_paint_that_does_not_reach_the_page_is_found_by_reading_back(monkeypatch):
    paint = painting.paint

    def paint_in_vain(page, canvas, covers):
        before = canvas.pixels.copy()
        runs = paint(page, canvas, covers)
        canvas.pixels[:] = before
        return runs

    monkeypatch.setattr(painting, "paint", paint_in_vain)
    (fault,) = read_back("a.pdf", remove("a.pdf", make_pdf([pdf_text(30, 200, f"Ask {NAME}.")]), NAME))[1]
    assert "not on a black box" in fault.reason


@pytest.mark.parametrize(
    "page",
    [SCAN, SCAN + pdf_text(30, 20, "Exhibit 12"), "".join(f"{i} 9 m {i} 20 l S " for i in range(150))],
    ids=["scan", "stamped scan", "outlines"],
)
def test_a_page_with_no_text_layer_is_named_and_can_be_dropped(page):
    content = make_pdf([pdf_text(30, 200, "Text."), page, ""])
    (part,) = read_records("a.pdf", content)[0].unreadable
    assert str(part).startswith("a.pdf, page 2: is a")
    assert part.main
    assert [part.place.page for part in read_back("a.pdf", remove("a.pdf", content, NAME))[1]] == [2]

    copy = remove("a.pdf", content, NAME, drop=True)

    assert read_back("a.pdf", copy)[1] == []
    assert render(copy, page=1).min() == 255


@pytest.mark.parametrize("picture", [LOGO, CURVES], ids=["pixels", "curves"])
def test_a_picture_beside_text_is_named_and_can_be_dropped(picture):
    text = pdf_text(30, 200, "Text.")
    (part,) = read_records("a.pdf", make_pdf([picture + text]))[0].unreadable
    assert part.picture
    assert not part.main
    assert remove("a.pdf", make_pdf([picture + text]), NAME, drop=True) == remove("a.pdf", make_pdf([text]), NAME)


def test_a_font_that_does_not_say_its_letters_is_named():
    cmap = "1 begincodespacerange <00> <FF> endcodespacerange 1 beginbfrange <41> <7A> <E041> endbfrange"
    content = make_pdf([pdf_text(30, 200, NAME)], extras=[pdf_stream(cmap)])
    content = content.replace(b"/Encoding /WinAnsiEncoding", b"/ToUnicode 6 0 R".ljust(26))
    (part,) = read_records("a.pdf", content)[0].unreadable
    assert "does not say which letters" in part.reason


def test_an_encrypted_or_damaged_file_is_named():
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(make_pdf([pdf_text(30, 200, NAME)])))
    writer.encrypt("secret", algorithm="RC4-128")
    encrypted = io.BytesIO()
    writer.write(encrypted)
    with pytest.raises(EvertagError, match=r"a\.pdf: is encrypted"):
        read_text("a.pdf", encrypted.getvalue())
    with pytest.raises(EvertagError, match=r"a\.pdf: is damaged"):
        read_text("a.pdf", b"%PDF-1.7\nnothing")

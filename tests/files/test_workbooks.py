"""A workbook's cells are read as they show."""

import random
import re

import pytest
from workbook_parts import MAIN, Book, one_sheet, pack, unpack

from evertag.errors import EvertagError
from evertag.files.spreadsheetml.number_formats import format_number
from evertag.files.workbooks import cell_text, cell_value, read_worksheet
from evertag.text.findings import Findings

SHEET = "xl/worksheets/sheet1.xml"


def read(data, fits=lambda top: True, findings=None, **options):
    return read_worksheet(data, "a.xlsx", Findings() if findings is None else findings, fits, **options)


def shown(data):
    return [[cell_text(cell) for cell in row] for row in read(data).rows]


# LibreOffice shows the same for each.
@pytest.mark.parametrize(
    ("number", "code", "text", "value"),
    [
        (1234, "00000", "01234", "01234"),
        (21345678, r"00000\-0000", "02134-5678", "02134-5678"),
        (5551234567, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(555) 123-4567", "(555) 123-4567"),
        (1234567, r"[<=9999999]###\-####;\(###\)\ ###\-####", "123-4567", "123-4567"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78", "06 12 34 56 78"),
        (1234, '"ID-"0000', "ID-1234", "ID-1234"),
        (1234, r"00\.00\.00", "00.12.34", "00.12.34"),
        (1.005, "0.00", "1.01", 1.005),
        (999.999, "#,##0.00", "1,000.00", 999.999),
        (0.5, "0.0#", "0.5", 0.5),
        (0.5, "0%", "50%", 0.5),
        (-12.345, r'"$"#,##0.00_);[Red]\("$"#,##0.00\)', "($12.35)", -12.345),
        (-12.345, r"#,##0.00\ [$€-1]", "-12.35 €", -12.345),
        (612345678, '0.0,,"M"', "612.3M", 612345678),
        (999.999, "0.00E+00", "1.00E+03", 999.999),
        (-12.345, "# ?/?", "-12 1/3", -12.345),
        (1234, 'General" kg"', "1234 kg", 1234),
        (45322, "dd/mm/yyyy", "31/01/2024", "2024-01-31"),
        (45322, 'dddd", "mmmm\\ d", "yyyy', "Wednesday, January 31, 2024", "2024-01-31"),
        (45322.604166666664, r"m/d/yy\ h:mm", "1/31/24 14:30", "2024-01-31 14:30:00"),
        (0.604166666664, r"h:mm\ AM/PM", "2:30 PM", "14:30:00"),
        (1.5, "[h]:mm", "36:00", "1 day, 12:00:00"),
    ],
)
def test_a_number_shows_as_its_format_has_it(number, code, text, value):
    book = Book()
    book.sheet("Rows", [[book.number("A1", number, code)]])
    [[cell]] = read(book.save()).rows
    assert (cell_text(cell), cell_value(cell)) == (text, value)


@pytest.mark.parametrize(("number", "code"), [(20240131, "yyyy-mm-dd"), (-1, "h:mm"), (5, ";;;")])
def test_a_number_that_its_format_cannot_show_is_not_lost(number, code):
    assert format_number(number, code) == number


def test_no_format_code_raises():
    generator = random.Random(0)
    tokens = [*'0#?.,%/;@"\\_*[]<=-5 ymdhse', "E+", "[h]", "AM/PM", "General", "[>5]", "[$€-1]", "0.00"]
    for _ in range(3000):
        code = "".join(generator.choices(tokens, k=generator.randint(1, 8)))
        number = generator.choice([0, 7, -2.5, 1e-300, 1.7e308, 45322.5, 2958465.99998])
        assert cell_text(format_number(number, code)), code


def test_every_kind_of_cell():
    book = Book()
    runs = '<r><t>Mira</t></r><r><t xml:space="preserve"> </t></r><r><t>Oslo</t></r><rPh sb="0" eb="1"><t>ミ</t></rPh>'
    cells = [
        '<c r="A1" t="e"><v>#N/A</v></c>',
        '<c r="B1" t="b"><v>1</v></c>',
        '<c r="C1"><f>0.1+0.2</f><v>0.30000000000000004</v></c>',
        '<c r="D1" t="str"><f>"a"&amp;CHAR(13)</f><v>a_x000D_</v></c>',
        book.shared("E1", runs=runs),
        '<c r="F1" t="inlineStr"><is><t>_x005F_x0041_ _xD83D__xDE00_</t></is></c>',
        book.number("G1", 45322, 14),
        book.number("H1", 45322, 14).replace("><v>45322", ' t="d"><v>2024-01-31T00:00:00'),
        4111111111111111,
    ]
    book.sheet("Rows", [cells])
    assert shown(book.save()) == [
        ["#N/A", "TRUE", "0.3", "a\r", "Mira Oslo", "_x0041_ 😀", "2024-01-31", "2024-01-31", "4111111111111111"]
    ]


def test_dates_that_count_from_1904():
    book = Book()
    book.before_sheets = '<workbookPr date1904="1"/>'
    book.sheet("Rows", [[book.number("A1", 43860, 14)]])
    assert shown(book.save()) == [["2024-01-31"]]


def test_rows_start_at_a1_and_end_with_the_last_that_is_filled():
    rows = '<row r="2"><c r="B2"><v>1</v></c><c r="Z2" s="0"/></row><row r="4"><c r="C4"><v>2</v></c></row><row r="9"/>'
    assert list(read(one_sheet(rows)).rows) == [["", "", ""], ["", 1, ""], ["", "", ""], ["", "", 2]]


@pytest.mark.parametrize(
    "restyle",
    [
        lambda xml: re.sub(rb' r="\w+"', b"", xml),
        lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
        lambda xml: xml.replace(MAIN.encode(), b"http://purl.oclc.org/ooxml/spreadsheetml/main"),
        lambda xml: b"\xef\xbb\xbf" + xml.replace(b"><", b">\r\n  <").replace(b'"', b"'"),
        lambda xml: b'<?xml version="1.0" encoding="ISO-8859-1"?>' + xml.decode().encode("latin-1"),
    ],
    ids=["no addresses", "a prefix", "strict", "indented", "latin-1"],
)
def test_as_other_programs_store_it(restyle):
    rows = [[n, f"Zoë {n % 50}"] for n in range(2500)]  # Several batches.
    parts = unpack(one_sheet(rows))
    parts |= {name: restyle(parts[name]) for name in (SHEET, "xl/sharedStrings.xml")}
    assert list(read(pack(parts)).rows) == rows


def test_a_part_whose_name_is_in_another_case():
    parts = unpack(one_sheet([["Mira"]]))
    parts["xl/SharedStrings.xml"] = parts.pop("xl/sharedStrings.xml")
    assert shown(pack(parts)) == [["Mira"]]


def test_a_column_that_starts_far_down_is_not_missed():
    rows = [*([n] for n in range(5000)), [1, None, "late"], *([n] for n in range(5000))]
    assert list(read(one_sheet(rows)).rows)[5000] == [1, "", "late"]


def test_a_stray_cell_far_below_is_refused_before_any_row_is_given():
    rows = "".join(f'<row r="{n}"><c r="Z{n}"><v>1</v></c></row>' for n in [*range(1, 5000), 1_000_000])
    with pytest.raises(EvertagError, match="limit of 20,000,000 cells"):
        read(one_sheet(rows))


def test_a_hidden_sheet_is_not_the_text_however_well_it_fits():
    book = Book()
    book.sheet("Lists", [["text"], ["Open"]], state="hidden")
    book.sheet("Empty", [])
    book.sheet("Rows", [["complaint"], ["Mira called"]])
    findings = Findings()
    assert read(book.save(), lambda top: top[0] == ["text"], findings).title == "Rows"
    assert "not 'Lists'" in str(findings[0])


def test_a_shared_string_counts_each_time_it_is_used():
    data = one_sheet([["a" * 10_000]] * 20)
    with pytest.raises(EvertagError, match="limit of 100,000 bytes"):
        list(read(data, max_bytes=100_000).rows)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (b"<v>0</v>", b"<v>9</v>", "shared string that is missing"),
        (b'<row r="2"', b'<row r="1"', "row 1 cannot follow row 1"),
        (b'r="A2"', b'r="A-2"', "is no column"),
        (b"</sheetData></worksheet>", b"", "ends too early"),
        (b"</c>", b"", "is damaged in its part"),
        (b"<worksheet", b'<!DOCTYPE a [<!ENTITY b "c">]><worksheet', "document type"),
    ],
)
def test_a_damaged_sheet_is_refused(old, new, said):
    parts = unpack(one_sheet([["a"], ["b"]]))
    with pytest.raises(EvertagError, match=f"a.xlsx, sheet 'Rows'.*{said}"):
        read(pack(parts | {SHEET: parts[SHEET].replace(old, new)}))

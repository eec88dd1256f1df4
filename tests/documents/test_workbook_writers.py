"""Columns are patched into a workbook, and a new workbook keeps text as text."""

import datetime
import io
import json
import re
from pathlib import Path

import openpyxl
import pytest
from planted_workbook import plant_workbook
from python_calamine import CalamineWorkbook
from workbook_parts import NAMESPACES, Book, changed_parts, one_sheet, pack, unpack

from evertag.documents.workbook_writers import add_columns, write_workbook
from evertag.errors import EvertagError
from evertag.files.spreadsheetml.number_formats import format_number

SAMPLES = Path(__file__).parent / "workbooks"
SHEET = "xl/worksheets/sheet1.xml"
TABLE = "xl/tables/table1.xml"
ROWS = [["id", "text"], [1, "Mira took judo in Oslo"], [2, "Nothing"]]


def tagged(data, title="Rows", header_row=1, rows=((2, ["Mira", "Oslo"]), (3, ["", ""]))):
    out = io.BytesIO()
    add_columns(
        data, "a.xlsx", out, title=title, header_row=header_row, text_column=1, headings=["PER", "LOC"], rows=rows
    )
    return out.getvalue()


def values(data):
    return CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0).to_python(skip_empty_area=False)


def loaded(data):
    return openpyxl.load_workbook(io.BytesIO(data)).active


def test_all_but_the_new_cells_is_byte_for_byte_as_it_was():
    book = Book()
    rich = book.shared("B2", runs='<r><t>Mira</t></r><r><t xml:space="preserve"> </t></r><r><t>ran</t></r>')
    formula = "<c r='A3' ><f>A2+1</f><v></v></c>"
    book.sheet("Rows", [["day", "text"], [book.number("A2", 20240131, 14), rich], [formula, "Oslo"]])
    book.add("xl/vbaProject.bin", b"\xd0\xcf macros", "vbaProject")
    before = book.save()
    after = tagged(before, rows=[(2, ["Mira", ""]), (3, ["", "Oslo"])])
    assert changed_parts(before, after) == {SHEET}
    without_new = re.sub(rb'<c r="[CD]\d".*?</c>', b"", unpack(after)[SHEET]).replace(b'spans="1:4"', b'spans="1:2"')
    assert without_new == unpack(before)[SHEET]
    assert [row[2:] for row in values(after)] == [["PER", "LOC"], ["Mira", ""], ["", "Oslo"]]


@pytest.mark.parametrize(("name", "first"), [("text-box", "C"), ("huge-link-range", "C"), ("huge-merged-range", "AA")])
def test_text_boxes_and_huge_ranges_are_left_alone(name, first):
    before = (SAMPLES / f"{name}.xlsx").read_bytes()
    after = tagged(before, title="Sheet", rows=[(2, ["Mira", "Oslo"])])
    assert changed_parts(before, after) == {SHEET}
    assert re.search(rf'<c r="{first}2"[^>]*><is><t[^>]*>Mira<', unpack(after)[SHEET].decode())
    assert unpack(after)[SHEET].partition(b"</sheetData>")[2] == unpack(before)[SHEET].partition(b"</sheetData>")[2]


def test_buttons_queries_charts_and_a_grouped_pivot_table_are_left_alone():
    parts = unpack(plant_workbook(["Anna Bergman", "Tomas Okafor"]))
    grouping = b'<discretePr count="2"><x v="0"/><x v="0"/></discretePr><groupItems'  # openpyxl cannot read it.
    before = pack({name: content.replace(b"<groupItems", grouping) for name, content in parts.items()})
    after = tagged(before, title="Notes")
    assert changed_parts(before, after) == {SHEET}
    assert values(after)[1][3:] == ["Mira", "Oslo"]


def test_the_new_columns_are_inside_a_filter():
    book = Book()
    name = '<definedName name="_xlnm._FilterDatabase" localSheetId="0" hidden="1">Rows!$A$1:$B$3</definedName>'
    book.after_sheets = f"<definedNames>{name}</definedNames>"
    sorting = '<sortState ref="A2:B3"><sortCondition ref="B2:B3"/></sortState>'
    book.sheet("Rows", ROWS, '<dimension ref="A1:B3"/>', f'<autoFilter ref="A1:B3">{sorting}</autoFilter>')
    parts = unpack(tagged(book.save()))
    assert re.findall(r'ref="(.*?)"', parts[SHEET].decode()) == ["A1:D3", "A1:D3", "A2:D3", "B2:B3"]
    assert b"Rows!$A$1:$D$3" in parts["xl/workbook.xml"]


def test_a_filter_over_whole_rows_has_room_inside_it():
    after = tagged(one_sheet(ROWS, after='<autoFilter ref="A1:XFD3"/>'))
    assert values(after)[0] == ["id", "text", "PER", "LOC"]
    assert loaded(after).auto_filter.ref == "A1:XFD3"


def with_table(rows, reference="A1:B3"):
    book = Book()
    book.sheet("Rows", rows, after=book.table("Notes", reference, rows[0][:2]))
    return book


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (["id", "text"], ["id", "text", "PER", "LOC"]),
        (["per", "text"], ["per", "text", "PER_2", "LOC"]),
        (["id", "text", "seen"], ["id", "text", "seen", "PER", "LOC"]),
        (["id", "text", None, None, "a sum on the side"], ["id", "text", "PER", "LOC"]),
    ],
)
def test_the_new_columns_are_inside_a_table(header, names):
    sheet = loaded(tagged(with_table([header, *ROWS[1:]]).save()))
    table = sheet.tables["Notes"]
    assert table.ref == table.autoFilter.ref == f"A1:{'ABCDE'[len(names) - 1]}3"
    assert [cell.value for cell in sheet[table.ref][0]] == table.column_names == names
    assert [cell.value for cell in sheet[table.ref][1]][-2:] == ["Mira", "Oslo"]
    assert len({column.id for column in table.tableColumns}) == len(names)


def test_a_table_that_is_hemmed_in_is_refused():
    book = with_table([ROWS[0], [*ROWS[1], None, "a sum on the side"], ROWS[2]])
    with pytest.raises(EvertagError, match=r"table at A1:B3.*Insert 2 empty columns after column B"):
        tagged(book.save())


def test_a_query_learns_of_the_columns_that_it_does_not_fill():
    book = with_table(ROWS)
    fields = '<queryTableField id="1" name="id" tableColumnId="1"/><queryTableField id="2" tableColumnId="2"/>'
    refresh = f'<queryTableRefresh nextId="7"><queryTableFields count="2">{fields}</queryTableFields>'
    query = f'<queryTable {NAMESPACES} name="Q" connectionId="1">{refresh}</queryTableRefresh></queryTable>'
    book.add("xl/queryTables/queryTable1.xml", query, "queryTable", TABLE)
    parts = unpack(tagged(book.save()))
    query = parts["xl/queryTables/queryTable1.xml"].decode()
    assert 'nextId="9" unboundColumnsRight="2"><queryTableFields count="4">' in query
    assert '<queryTableField id="8" dataBound="0" tableColumnId="4"/>' in query
    assert b'id="4" name="LOC" uniqueName="4" queryTableFieldId="8"' in parts[TABLE]


def test_styled_empty_cells_are_filled_and_a_wide_title_is_in_nobodys_way():
    book = Book()
    styled = [book.number(reference, "", "0.0") for reference in ("C3", "E3")]
    rows = [["Title"], ["id", "text"], [1, "Mira", *styled]]
    book.sheet("Rows", rows, after='<mergeCells count="1"><mergeCell ref="A1:H1"/></mergeCells>')
    after = tagged(book.save(), header_row=2, rows=[(3, ["Mira", "Oslo"])])
    assert re.findall(r'<c r="(\w)3"', unpack(after)[SHEET].decode()) == list("ABCDE")
    assert [cell.value for cell in loaded(after)[3]][:4] == [1, "Mira", "Mira", "Oslo"]
    assert loaded(after)["C3"].number_format == "0.0"


def test_a_long_sheet_with_a_prefix_and_no_addresses():
    parts = unpack(one_sheet([ROWS[0], *([n, "x"] for n in range(2, 3000))]))
    sheet = re.sub(rb' r="\w+"', b"", parts[SHEET])
    parts[SHEET] = re.sub(rb"<(/?)(?=\w)", rb"<\1x:", sheet).replace(b"xmlns=", b"xmlns:x=")
    after = tagged(pack(parts), rows=((n, [f"<{n}>", ""]) for n in range(2, 3000)))
    assert [row[2] for row in values(after)[1:]] == [f"<{n}>" for n in range(2, 3000)]


def written(rows):
    out = io.BytesIO()
    write_workbook(rows, out)
    return out.getvalue()


def test_text_stays_text_in_a_new_workbook():
    texts = ["=1+1", "#N/A", "007", " a <b> & \n", "a\x1b\r_x0041_"]
    data = written([[*texts, None, 1.5, True, float("nan")]])
    assert values(data) == [[*texts, "", 1.5, True, "nan"]]
    assert {cell.data_type for cell in loaded(data)[1][:5]} == {"s"}


def test_a_new_workbook_keeps_the_formats_of_numbers():
    postcode, day = loaded(written([[format_number(1234, "00000"), format_number(45322, "dd/mm/yyyy")]]))[1]
    assert (postcode.value, postcode.number_format) == (1234, "00000")
    assert (day.value, day.number_format) == (datetime.datetime(2024, 1, 31), "dd/mm/yyyy")


@pytest.mark.parametrize("row", [["a" * 32_768], ["😀" * 16_384], [""] * 16_385])
def test_what_excel_cannot_hold_is_refused(row):
    with pytest.raises(EvertagError, match="Excel's limit"):
        written([row])


def test_a_workbook_as_csv_has_what_its_cells_show(evertag_with_names, tmp_path):
    book = Book()
    cells = [
        book.number("A2", 1234, "00000"),
        '<c r="B2" t="e"><v>#N/A</v></c>',
        book.number("C2", 0.1234, "0%"),
        "Zoë",
    ]
    book.sheet("Rows", [["postcode", "lookup", "share", "text"], cells])
    (path := tmp_path / "a.xlsx").write_bytes(book.save())
    assert evertag_with_names("tag", path, "--format", "csv").out.splitlines()[1].startswith("01234,#N/A,12%,Zoë,")
    record = json.loads(evertag_with_names("tag", path).out)
    assert (record["postcode"], record["lookup"], record["share"]) == ("01234", "#N/A", 0.1234)


def test_a_workbook_with_macros_is_tagged_into_one(evertag_with_names, tmp_path):
    book = with_table([ROWS[0], [1, "Zoë"], [2, "Oslo"]])
    book.add("xl/vbaProject.bin", b"\xd0\xcf macros", "vbaProject")
    (path := tmp_path / "a.xlsm").write_bytes(book.save())
    assert evertag_with_names("tag", path, "--out", out := tmp_path / "b.xlsm").code == 0
    assert changed_parts(path.read_bytes(), out.read_bytes()) == {SHEET, TABLE}
    assert values(out.read_bytes())[1][:3] == [1, "Zoë", "Zoë"]

"""Every part of a workbook is read as passages, and written back with its references intact."""

import io
import random
import re
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pytest
from planted_workbook import CARD, KEPT, PHONE, everything_in_workbook, pack_queries, plant_workbook
from python_calamine import CalamineWorkbook
from workbook_parts import Book, changed_parts, one_sheet, unpack

from evertag.documents.formats import registry
from evertag.documents.passages import Edits, File, Hint, Passage, Replacement
from evertag.errors import EvertagError

SAMPLES = Path(__file__).parents[1] / "workbooks"
SHEET = "xl/worksheets/sheet1.xml"
NAMES = ["Anna Bergman", "Tomas O'Hara"]
FIRST_NAMES = ["Anna", "Tomas", "Zoë", "Ingrid", "Łukasz", "Мария", "Jean-Luc"]
SURNAMES = ["Bergman", "O'Hara", "Nyström", "Okafor", "Иванова", "Lindqvist"]
NUMBERS = ["020 7946 0958", str(CARD)]


def as_file(data, **options):
    return File.from_bytes("a.xlsx", data, options=options)


def passages(data, **options):
    return [passage for record in registry.read(as_file(data, **options)) for passage in record.passages]


def matching(strings):
    """Each string as whole words, in any case and however they are joined."""
    patterns = [r"[\W_]+".join(re.findall(r"[^\W_]+", string)) for string in strings]
    return re.compile(rf"(?i)(?<![^\W_])(?:{'|'.join(patterns)})(?![^\W_])")


def redacted(data, strings, marker="[PER]", drops=False):
    """As redaction does it, the findings are kept by passage, so the writer must meet the reader's passages."""
    pattern = matching(strings)
    found = {one: [Replacement(*m.span(), marker) for m in pattern.finditer(one.text)] for one in passages(data)}
    out = io.BytesIO()
    registry.write(as_file(data), Edits(found.__getitem__, lambda part: drops), out)
    return out.getvalue()


def left_over(data, strings):
    pattern = matching(strings)
    found = registry.read_back(as_file(data))
    return [one for one in found if not isinstance(one, Passage) or pattern.search(one.text)]


def loaded(data):
    return openpyxl.load_workbook(io.BytesIO(data), rich_text=True)


@pytest.fixture(scope="module")
def planted():
    return plant_workbook(NAMES)


@pytest.fixture(scope="module")
def cleaned(planted):
    return redacted(planted, NAMES + NUMBERS)


@pytest.mark.parametrize("seed", range(8))
def test_no_planted_name_is_left(seed):
    generator = random.Random(seed)
    words = zip(generator.sample(FIRST_NAMES, 3), generator.sample(SURNAMES, 3), strict=True)
    names = [" ".join(pair) for pair in words]
    marker = generator.choice(["[PER]", "[PER_1]", "", '<"a&b\'s">', "█████"])
    result = redacted(plant_workbook(names), names + NUMBERS, marker)
    found = everything_in_workbook(result)
    secrets = [*(word for name in names for word in name.split()), str(PHONE), str(CARD), "アンナ"]
    assert [secret for secret in secrets if secret in found] == []
    assert KEPT in found
    assert left_over(result, names + NUMBERS) == []


def test_reading_back_sees_a_name_in_each_part_that_has_one(planted, cleaned):
    seen = {one.place.part.split(",")[0] for one in left_over(planted, NAMES)}
    assert seen | {"xl/worksheets/sheet2.xml", "xl/worksheets/sheet3.xml"} == changed_parts(planted, cleaned)
    assert len(seen) > 20


def test_without_anything_to_remove_every_part_is_byte_for_byte_the_same(planted):
    assert changed_parts(planted, redacted(planted, ["Nobody"])) == set()


def test_only_the_parts_with_something_to_remove_change(planted):
    assert changed_parts(planted, redacted(planted, ["please"])) == {"xl/threadedComments/threadedComment1.xml"}


def test_references_follow_what_was_renamed(cleaned):
    book = loaded(cleaned)
    assert book.sheetnames == ["Notes", "PER", "Lists"]
    assert [book["Notes"][f"B{row}"].value for row in range(6, 11)] == [
        '="Dear [PER], "&C5',
        '="[PER]"',
        "=SUM('PER'!A2:A3)+MAX(PER_rows)",
        "=SUM(PER_list['[PER']])",
        "=INDIRECT(\"'PER'!A2\")",
    ]
    assert book.defined_names["PER_rows"].attr_text == "'PER'!$A$2:$A$3"
    assert book["Notes"]["A3"].hyperlink.location == "'PER'!A1"
    parts = unpack(cleaned)
    for part in ("xl/charts/chart1.xml", "xl/drawings/vmlDrawing1.vml", "xl/drawings/_rels/drawing1.xml.rels"):
        assert b"'PER'!" in parts[part]
    assert b'cache="Slicer_PER"' in parts["xl/slicers/slicer1.xml"]
    assert b'name="Slicer_PER"' in parts["xl/slicerCaches/slicerCache1.xml"]


def test_a_tables_columns_stay_different_and_equal_to_its_header(cleaned):
    sheet = loaded(cleaned)["PER"]
    names = sheet.tables["PER_list"].column_names
    assert names == [cell.value for cell in sheet[1]]
    assert names == ["[PER]", "[PER] 2"]


def test_a_pivot_tables_items_stay_different(cleaned):
    [pivot] = loaded(cleaned)["PER"]._pivots
    who, _, phone, _ = (field.sharedItems for field in pivot.cache.cacheFields)
    assert sorted(item.v for item in who._fields) == ["[PER]", "[PER] 2"]
    assert ([item.v for item in phone._fields], phone.maxValue) == ([-1, -2], None)


def test_runs_keep_their_styles_and_headers_their_codes(cleaned):
    sheet = unpack(cleaned)[SHEET].decode()
    assert '[PER]</t></r><r><rPr><b/></rPr><t xml:space="preserve"></t>' in sheet
    assert "<oddHeader>&amp;C[PER]&amp;RPage &amp;P</oddHeader><oddFooter>&amp;L&amp;12[PER]&amp;B<" in sheet


def test_a_button_keeps_its_structure_though_its_label_is_not_well_formed(cleaned):
    assert b"<div>Call<br/>[PER]</div></v:textbox><x:ClientData" in unpack(cleaned)["xl/drawings/vmlDrawing1.vml"]


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_opens_the_result_and_its_formulas_still_work(cleaned, tmp_path):
    (tmp_path / "a.xlsx").write_bytes(cleaned)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "ods", "a.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    rows = CalamineWorkbook.from_path(tmp_path / "a.ods").get_sheet_by_name("Notes").to_python()
    assert [row[1] for row in rows[7:10]] == [5, 3, 1]


@pytest.mark.parametrize("name", ["noted", "filtered", "formula", "hidden-copy", "hidden-first"])
def test_samples_that_once_kept_the_name(name):
    found = everything_in_workbook(redacted((SAMPLES / f"{name}.xlsx").read_bytes(), NAMES))
    assert "Bergman" not in found
    assert f"[PER] {KEPT}" in found


@pytest.mark.parametrize("name", ["huge-link-range", "huge-merged-range", "text-box"])
def test_huge_ranges_and_text_boxes_stay(name):
    before = (SAMPLES / f"{name}.xlsx").read_bytes()
    after = redacted(before, ["Oslo"])
    assert b"Oslo" not in unpack(after)[SHEET]
    assert unpack(after)[SHEET].partition(b"</sheetData>")[2] == unpack(before)[SHEET].partition(b"</sheetData>")[2]


def test_the_text_is_on_the_visible_sheets_or_in_the_columns_asked_for():
    book = Book()
    book.sheet("Lists", [["text"], ["Open"]], state="hidden")
    book.sheet("Rows", [["Calls in May"], ["who", "complaint"], ["Mira", "The parcel came late"]])
    data = book.save()
    [main] = [one for one in passages(data) if one.main]
    assert (main.text, main.label, str(main.place)) == (
        "The parcel came late",
        "complaint",
        "a.xlsx, sheet Rows, cell B3",
    )
    assert [one.text for one in passages(data, text_columns=["who", "text"]) if one.main] == ["Open", "Mira"]
    with pytest.raises(EvertagError, match="sheet 'Rows': has no column 'body'"):
        passages(data, text_columns=["body"])


def test_authors_are_known_as_names(planted):
    parts = {one.place.part for one in passages(planted) if one.hint is Hint.NAME}
    assert {"xl/comments1.xml", "xl/persons/person.xml", "docProps/core.xml"} <= parts


def test_the_login_in_the_folder_that_excel_notes_is_known_as_a_name():
    book = Book()
    book.before_sheets = r'<absPath url="C:\Users\abergman\Desktop\"/>'
    book.sheet("Rows", [])
    assert [one.text for one in passages(book.save()) if one.hint is Hint.NAME] == ["abergman"]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('MAX(A1,MAX1)&"Max said ""Max"""', 'MAX(A1,MAX1)&"[PER] said ""[PER]"""'),
        ("Max!A1+max!$B:$B+SUM(Jan:Max!A1)", "PER!A1+PER!$B:$B+SUM(Jan:PER!A1)"),
        ("'[1]Max''s'!A1+[1]Max!A1+#REF!", "'[1]PER''s'!A1+[1]PER!A1+#REF!"),
        ("'C:\\Max\\[Max.xlsx]Jan'!A1", "'C:\\PER\\[PER.xlsx]Jan'!A1"),
        ("Pay[[#This Row],[Max '#1]]+Max_pay", "Pay[[#This Row],['[PER'] '#1]]+PER_pay"),
        ('HYPERLINK("#Max!A1","Max!")', 'HYPERLINK("#PER!A1","[PER]!")'),
        ("IF(A1=5551234567,1.5E+3)", "IF(A1=0,1.5E+3)"),
        ('"' + "Max," * 60 + '"', '"' + "*," * 60 + '"'),  # Markers would exceed Excel's limit for a string.
    ],
)
def test_a_formula_keeps_its_syntax(formula, expected):
    cell = f'<c r="A1"><f>{formula.replace("&", "&amp;")}</f></c>'
    result = redacted(one_sheet([[cell]]), ["Max", "5551234567"])
    assert loaded(result).active["A1"].value == f"={expected}"
    assert left_over(result, ["Max", "5551234567"]) == []


def test_sheets_get_names_that_excel_allows():
    book = Book()
    for title in ("PER", "Anna", "Bo", "Bo and Bo and Bo and Bo and Bo!"):
        book.sheet(title, [[1]])
    names = loaded(redacted(book.save(), ["Anna", "Bo"])).sheetnames
    assert names == ["PER", "PER_2", "PER_3", "PER and PER and PER and PER and"]


def test_a_date_goes_from_the_cell_and_from_its_copies():
    book = Book()
    book.sheet("Rows", [[book.number("A1", 29251, "d mmmm yyyy")]])
    items = '<sharedItems minDate="1980-01-31T00:00:00"><d v="1980-01-31T00:00:00"/></sharedItems>'
    book.add("xl/pivotCache/pivotCacheDefinition1.xml", items, "pivotCacheDefinition")
    parts = b"".join(unpack(redacted(book.save(), ["31 January 1980"])).values())
    assert not re.search(b"29251|1980", parts)


def test_the_words_of_the_format_are_not_read_back():
    book = Book()
    book.sheet("Rows", [["a", "b", '<c r="C1" t="e"><v>#NAME?</v></c>', book.number("D1", 45322, 14)]])
    assert left_over(book.save(), ["Calibri", "Normal", "NAME", "1", "45322"]) == []


def test_a_sheet_of_many_batches():
    rows = [[n, f"Anna {n % 7}" if n % 1000 == 0 else "Nobody"] for n in range(4000)]
    result = redacted(one_sheet(rows), ["Anna"])
    expected = [[n, text.replace("Anna", "[PER]")] for n, text in rows]
    assert CalamineWorkbook.from_filelike(io.BytesIO(result)).get_sheet_by_index(0).to_python() == expected
    assert left_over(result, ["Anna"]) == []


@pytest.mark.parametrize(
    ("part", "content"),
    [
        ("xl/vbaProject.bin", b"\xd0\xcf\x11\xe0 macros"),
        ("xl/model/item.data", b"\x00\x01 a data model"),
        ("customXml/item1.xml", pack_queries('shared Rows = Binary.Decompress(Binary.FromText("i45W"));')),
    ],
    ids=["macros", "data model", "typed-in query"],
)
def test_what_cannot_be_read_is_reported_and_can_be_dropped(part, content):
    book = Book()
    book.sheet("Rows", [["Anna"]])
    book.add(part, content, "other")
    data = book.save()
    [unreadable] = [one for record in registry.read(as_file(data)) for one in record.unreadable]
    assert unreadable.place.part == part
    assert [one.place.part for one in left_over(redacted(data, ["Anna"]), ["Anna"])] == [part]
    assert left_over(redacted(data, ["Anna"], drops=True), ["Anna"]) == []

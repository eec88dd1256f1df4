"""Workbooks put together from XML, as Excel stores them, since no library writes every kind of part."""

import io
import posixpath
import zipfile
from html import escape

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
NAMESPACES = f'xmlns="{MAIN}" xmlns:r="{OFFICE}"'
SPREADSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"


class Book:
    """Parts, with their content types and the relationships between them."""

    def __init__(self):
        self.parts = {}
        self.types = {}
        self.links = {}
        self.strings = []
        self.codes = []
        self.sheets = []
        self.before_sheets = ""
        self.after_sheets = ""

    def add(self, name, content, kind, source="xl/workbook.xml", content_type=None):
        """Add a part, and return the id by which `source` links to it."""
        self.parts[name] = content
        self.types[name] = content_type or f"{SPREADSHEET}.{kind}+xml"
        return self.link(source, kind, posixpath.relpath(name, posixpath.dirname(source) or "."))

    def link(self, source, kind, target, external=False):
        links = self.links.setdefault(source, [])
        mode = ' TargetMode="External"' if external else ""
        kind = kind if "/" in kind else f"{OFFICE}/{kind}"
        links.append(f'<Relationship Id="rId{len(links) + 1}" Type="{kind}" Target="{escape(target)}"{mode}/>')
        return f"rId{len(links)}"

    def shared(self, reference, text="", runs=None):
        item = runs or f'<t xml:space="preserve">{escape(text)}</t>'
        if item not in self.strings:
            self.strings.append(item)
        return f'<c r="{reference}" t="s"><v>{self.strings.index(item)}</v></c>'

    def number(self, reference, number, code):
        self.codes.append(code)
        return f'<c r="{reference}" s="{len(self.codes)}"><v>{number}</v></c>'

    def rows(self, rows):
        """A cell is a text, a number, None, or its own XML."""
        written = ""
        for n, values in enumerate(rows, 1):
            cells = [self._cell(f"{chr(65 + i)}{n}", value) for i, value in enumerate(values) if value is not None]
            written += f'<row r="{n}" spans="1:{max(len(values), 1)}">{"".join(cells)}</row>'
        return written

    def _cell(self, reference, value):
        if not isinstance(value, str):
            return f'<c r="{reference}"><v>{value}</v></c>'
        return value if value.startswith("<c") else self.shared(reference, value)

    def sheet(self, title, rows, before="", after="", state="visible"):
        name = f"xl/worksheets/sheet{len(self.sheets) + 1}.xml"
        rows = rows if isinstance(rows, str) else self.rows(rows)
        content = f"<worksheet {NAMESPACES}>{before}<sheetData>{rows}</sheetData>{after}</worksheet>"
        link = self.add(name, content, "worksheet")
        number = len(self.sheets) + 1
        self.sheets.append(f'<sheet name="{escape(title)}" sheetId="{number}" state="{state}" r:id="{link}"/>')
        return name

    def table(self, name, reference, headings, source="xl/worksheets/sheet1.xml", attributes="", inside=""):
        """Add a table, and return the element that lists it on its sheet."""
        number = sum("tables/" in part for part in self.parts) + 1
        columns = "".join(f'<tableColumn id="{i}" name="{escape(one)}"/>' for i, one in enumerate(headings, 1))
        content = (
            f'<table {NAMESPACES} id="{number}" name="{name}" displayName="{name}" ref="{reference}" {attributes}>'
            f'<autoFilter ref="{reference}">{inside}</autoFilter>'
            f'<tableColumns count="{len(headings)}">{columns}</tableColumns></table>'
        )
        link = self.add(f"xl/tables/table{number}.xml", content, "table", source)
        return f'<tableParts count="1"><tablePart r:id="{link}"/></tableParts>'

    def save(self):
        strings = "".join(f"<si>{item}</si>" for item in self.strings)
        self.add("xl/sharedStrings.xml", f'<sst xmlns="{MAIN}">{strings}</sst>', "sharedStrings")
        self.add("xl/styles.xml", self._styles(), "styles")
        listing = f"{self.before_sheets}<sheets>{''.join(self.sheets)}</sheets>{self.after_sheets}"
        content = f"<workbook {NAMESPACES}>{listing}</workbook>"
        self.add("xl/workbook.xml", content, "officeDocument", "", f"{SPREADSHEET}.sheet.main+xml")
        overrides = "".join(f'<Override PartName="/{name}" ContentType="{kind}"/>' for name, kind in self.types.items())
        default = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        parts = {"[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types">{default}{overrides}</Types>'}
        for source, links in self.links.items():
            folder, base = posixpath.split(source)
            content = f'<Relationships xmlns="{PACKAGE}/relationships">{"".join(links)}</Relationships>'
            parts[posixpath.join(folder, "_rels", f"{base}.rels")] = content
        return pack(parts | self.parts)

    def _styles(self):
        """A code is a string, or the number of a built-in format."""
        ids = [code if isinstance(code, int) else 164 + i for i, code in enumerate(self.codes)]
        codes = [(n, code) for n, code in zip(ids, self.codes, strict=True) if n >= 164]
        formats = "".join(f'<numFmt numFmtId="{n}" formatCode="{escape(code)}"/>' for n, code in codes)
        styles = "".join(f'<xf numFmtId="{n}" fontId="0" xfId="0" applyNumberFormat="1"/>' for n in [0, *ids])
        return (
            f'<styleSheet xmlns="{MAIN}"><numFmts>{formats}</numFmts>'
            '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
            '<fills><fill><patternFill patternType="none"/></fill></fills><borders><border/></borders>'
            f'<cellStyleXfs><xf numFmtId="0" fontId="0"/></cellStyleXfs><cellXfs>{styles}</cellXfs>'
            '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>'
            '<dxfs count="1"><dxf><font><b/></font></dxf></dxfs></styleSheet>'
        )


def pack(parts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed.getvalue()


def unpack(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def changed_parts(before, after):
    old = unpack(before)
    new = unpack(after)
    return {name for name in old | new if old.get(name) != new.get(name)}


def one_sheet(rows, before="", after=""):
    book = Book()
    book.sheet("Rows", rows, before, after)
    return book.save()

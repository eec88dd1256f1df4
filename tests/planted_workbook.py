"""A workbook with a name in every kind of part, and all that other libraries can find in a workbook."""

import base64
import io
import re
import struct
from html import escape, unescape
from itertools import cycle
from urllib.parse import quote, unquote

import openpyxl
from python_calamine import CalamineWorkbook
from workbook_parts import MAIN, NAMESPACES, OFFICE, Book, pack, unpack

PHONE = 2079460958
"""It is stored as a number, and shows as 020 7946 0958."""
CARD = 4111111111111111
KEPT = "called about her bill"

DRAWING = "http://schemas.openxmlformats.org/drawingml/2006"
MICROSOFT = "http://schemas.microsoft.com/office"
THREADS = f"{MICROSOFT}/spreadsheetml/2018/threadedcomments"
EXCEL_2010 = f"{MICROSOFT}/spreadsheetml/2009/9/main"
OFFICE_TYPE = "application/vnd.openxmlformats-officedocument"
FIRST = "xl/worksheets/sheet1.xml"
SECOND = "xl/worksheets/sheet2.xml"
GUID = "{11111111-2222-3333-4444-555555555555}"


def plant_workbook(names):
    """`names` are two or more, each a first name and a surname. The first is also in the text of the first sheet."""
    return _Planter(names).plant()


class _Planter:
    def __init__(self, names):
        self.book = Book()
        self.names = cycle(names)
        self.person, self.other = names[:2]
        self.title = self.other[:31]
        self.prefix = "'" + self.title.replace("'", "''") + "'!"
        self.word = re.sub(r"\W", "_", self.other)

    def name(self):
        return escape(next(self.names))

    def plant(self):
        self.add_notes_sheet()
        self.add_table_sheet()
        self.book.sheet("Lists", [[next(self.names)]], state="veryHidden")
        self.add_pivot_table()
        self.add_outside_data()
        self.add_properties()
        self.book.shared("A1", f"No cell has {next(self.names)} any more")
        self.book.after_sheets += (
            f'<definedNames><definedName name="{self.word}_rows" comment="For {self.name()}">'
            f"{escape(self.prefix)}$A$2:$A$3</definedName>"
            f'<definedName name="Boss">"{self.name()}"</definedName></definedNames>'
            f'<pivotCaches><pivotCache cacheId="1" r:id="{self.pivot_cache}"/></pivotCaches>'
        )
        return self.book.save()

    def runs(self, name):
        return f"<r><t>{escape(name[:3])}</t></r><r><rPr><b/></rPr><t>{escape(name[3:])}</t></r>"

    def add_notes_sheet(self):
        book = self.book
        person = escape(self.person)
        column = re.sub("'", "''", self.other)
        phonetic = f'<t>{self.name()}</t><rPh sb="0" eb="1"><t>アンナ</t></rPh>'
        rows = [
            ["who", "text", "phone"],
            [self.person, f"{self.person} {KEPT}.", book.number("C2", PHONE, r"000\ 0000\ 0000")],
            [self.other, book.shared("B3", runs=self.runs(next(self.names))), book.number("C3", CARD, "0.00E+00")],
            [None, f'<c r="B4" t="inlineStr"><is>{self.runs(next(self.names))}</is></c>'],
            [None, book.shared("B5", runs=phonetic), book.number("C5", 5, f'0" for {next(self.names)}"')],
            [None, f'<c r="B6" t="str"><f>"Dear {person}, "&amp;C5</f><v>Dear {person}, 5</v></c>'],
            [None, f'<c r="B7" t="str"><f>"{person[:2]}"&amp;"{person[2:]}"</f><v>{person}</v></c>'],
            [None, f'<c r="B8"><f>SUM({escape(self.prefix)}A2:A3)+MAX({self.word}_rows)</f><v></v></c>'],
            [None, f'<c r="B9"><f>SUM({self.word}_list[{escape(column)}])</f><v></v></c>'],
            [None, f'<c r="B10"><f>INDIRECT("{escape(self.prefix)}A2")</f><v></v></c>'],
            [None, f'<c r="B11" t="inlineStr"><is><t>Line_x000D_{self.name()}</t></is></c>'],
        ]
        link = book.link(FIRST, "hyperlink", f"https://example.org/{quote(next(self.names))}", external=True)
        first_name, surname = next(self.names).split()
        after = (
            f'<autoFilter ref="A1:C3"><filterColumn colId="1"><filters><filter val="{person} {KEPT}."/></filters>'
            "</filterColumn></autoFilter>"
            '<conditionalFormatting sqref="A2:A3">'
            f'<cfRule type="containsText" dxfId="0" priority="1" operator="containsText" text="{person}">'
            f'<formula>NOT(ISERROR(SEARCH("{person}",A2)))</formula></cfRule></conditionalFormatting>'
            f'<dataValidations count="1"><dataValidation type="list" sqref="A2:A3" prompt="Ask {self.name()}">'
            f'<formula1>"{self.name()},{self.name()}"</formula1></dataValidation></dataValidations>'
            f'<hyperlinks><hyperlink ref="A2" r:id="{link}" tooltip="{self.name()}"/>'
            f'<hyperlink ref="A3" location="{escape(self.prefix)}A1" display="{self.name()}"/></hyperlinks>'
            f"<headerFooter><oddHeader>&amp;C{self.name()}&amp;RPage &amp;P</oddHeader>"
            f"<oddFooter>&amp;L&amp;12{escape(first_name)} &amp;B{escape(surname)}</oddFooter></headerFooter>"
            f'<drawing r:id="{self.add_drawing()}"/><legacyDrawing r:id="{self.add_comments()}"/>'
        )
        book.sheet("Notes", rows, after=after)

    def add_table_sheet(self):
        headings = [self.other, self.person]
        table = self.book.table(f"{self.word}_list", "A1:B3", headings, SECOND)
        self.book.sheet(self.title, [headings, [1, 10], [2, 20]], after=table)

    def add_comments(self):
        book = self.book
        authors = f"<author>{self.name()}</author><author>{self.name()}</author><author>tc={GUID}</author>"
        comment = f'<comment ref="A2" authorId="0"><text>{self.runs(next(self.names))}</text></comment>'
        content = f"<comments {NAMESPACES}><authors>{authors}</authors><commentList>{comment}</commentList></comments>"
        book.add("xl/comments1.xml", content, "comments", FIRST)
        thread = (
            f'<ThreadedComments xmlns="{THREADS}"><threadedComment ref="A2" personId="{GUID}" id="{GUID}">'
            f'<text>@{self.name()} please</text><mentions><mention mentionpersonId="{GUID}" mentionId="{GUID}" '
            'startIndex="0" length="12"/></mentions></threadedComment></ThreadedComments>'
        )
        kind = f"{MICROSOFT}/2017/10/relationships/threadedComment"
        book.add("xl/threadedComments/threadedComment1.xml", thread, kind, FIRST, "application/xml")
        persons = (
            f'<personList xmlns="{THREADS}"><person displayName="{self.name()}" id="{GUID}" userId="{self.name()}" '
            'providerId="None"/></personList>'
        )
        kind = f"{MICROSOFT}/2017/10/relationships/person"
        book.add("xl/persons/person.xml", persons, kind, content_type="application/xml")
        button = (
            '<xml xmlns:v="urn:schemas-microsoft-com:vml" xmlns:x="urn:schemas-microsoft-com:office:excel">'
            f'<v:shape id="_x0000_s1025"><v:textbox><div>Call<br>{self.name()}</div></v:textbox>'
            f'<x:ClientData ObjectType="Checkbox"><x:FmlaLink>{escape(self.prefix)}$D$1</x:FmlaLink></x:ClientData>'
            "</v:shape></xml>"
        )
        return book.add("xl/drawings/vmlDrawing1.vml", button, "vmlDrawing", FIRST, f"{OFFICE_TYPE}.vmlDrawing")

    def paragraph(self):
        name = next(self.names)
        return f"<a:bodyPr/><a:p><a:r><a:t>{escape(name[:4])}</a:t></a:r><a:r><a:t>{escape(name[4:])}</a:t></a:r></a:p>"

    def add_drawing(self):
        part = "xl/drawings/drawing1.xml"
        chart = (
            f'<chartSpace xmlns="{DRAWING}/chart" xmlns:a="{DRAWING}/main"><chart>'
            f"<title><tx><rich>{self.paragraph()}</rich></tx></title><plotArea><pieChart><ser>"
            f'<idx val="0"/><order val="0"/><cat><strRef><f>{escape(self.prefix)}$A$1</f><strCache><ptCount val="1"/>'
            f'<pt idx="0"><v>{escape(self.other)}</v></pt></strCache></strRef></cat><val><numRef><f>Notes!$C$2</f>'
            f'<numCache><ptCount val="1"/><pt idx="0"><v>{PHONE}</v></pt></numCache></numRef></val>'
            "</ser></pieChart></plotArea></chart></chartSpace>"
        )
        link = self.book.add("xl/charts/chart1.xml", chart, "chart", part, f"{OFFICE_TYPE}.drawingml.chart+xml")
        jump = self.book.link(part, "hyperlink", "#" + quote(self.prefix, safe="'!") + "A1")
        anchor = '<absoluteAnchor><pos x="0" y="0"/><ext cx="900000" cy="900000"/>{}<clientData/></absoluteAnchor>'
        box = (
            f'<sp><nvSpPr><cNvPr id="2" name="Box" descr="{self.name()}"><a:hlinkClick r:id="{jump}"/></cNvPr>'
            f'<cNvSpPr txBox="1"/></nvSpPr><spPr/><txBody>{self.paragraph()}</txBody></sp>'
        )
        frame = (
            '<graphicFrame><nvGraphicFramePr><cNvPr id="3" name="Chart"/><cNvGraphicFramePr/></nvGraphicFramePr><xfrm/>'
            f'<a:graphic><a:graphicData uri="{DRAWING}/chart"><c:chart xmlns:c="{DRAWING}/chart" r:id="{link}"/>'
            "</a:graphicData></a:graphic></graphicFrame>"
        )
        namespaces = f'xmlns="{DRAWING}/spreadsheetDrawing" xmlns:a="{DRAWING}/main" xmlns:r="{OFFICE}"'
        content = f"<wsDr {namespaces}>{anchor.format(box)}{anchor.format(frame)}</wsDr>"
        return self.book.add(part, content, "drawing", FIRST, f"{OFFICE_TYPE}.drawing+xml")

    def add_pivot_table(self):
        book = self.book
        part = "xl/pivotCache/pivotCacheDefinition1.xml"
        rows = "".join(f'<r><x v="{i}"/><s v="{self.name()}"/><x v="{i}"/></r>' for i in range(2))
        records = f'<pivotCacheRecords {NAMESPACES} count="2">{rows}</pivotCacheRecords>'
        link = book.add("xl/pivotCache/pivotCacheRecords1.xml", records, "pivotCacheRecords", part)
        cache = (
            f'<pivotCacheDefinition {NAMESPACES} r:id="{link}" refreshedBy="{self.name()}" recordCount="2">'
            '<cacheSource type="worksheet"><worksheetSource ref="A1:C3" sheet="Notes"/></cacheSource>'
            '<cacheFields count="4"><cacheField name="who"><sharedItems count="2">'
            f'<s v="{escape(self.person)}"/><s v="{escape(self.other)}"/></sharedItems></cacheField>'
            '<cacheField name="text"><sharedItems/></cacheField><cacheField name="phone">'
            '<sharedItems containsSemiMixedTypes="0" containsString="0" containsNumber="1" containsInteger="1" '
            f'minValue="{PHONE}" maxValue="{CARD}" count="2"><n v="{PHONE}"/><n v="{CARD}"/></sharedItems>'
            '</cacheField><cacheField name="team" databaseField="0"><fieldGroup base="0">'
            f'<groupItems count="1"><s v="Team of {self.name()}"/></groupItems>'
            "</fieldGroup></cacheField></cacheFields></pivotCacheDefinition>"
        )
        self.pivot_cache = book.add(part, cache, "pivotCacheDefinition")
        name = f"Calls of {self.name()}"
        table = (
            f'<pivotTableDefinition {NAMESPACES} name="{name}" cacheId="1" dataCaption="Values">'
            '<location ref="F1:G4" firstHeaderRow="1" firstDataRow="1" firstDataCol="1"/><pivotFields count="4">'
            f'<pivotField axis="axisRow"><items count="3"><item x="0" n="Dr {self.name()}"/><item x="1"/>'
            '<item t="default"/></items></pivotField><pivotField dataField="1"/><pivotField/>'
            '<pivotField><items count="1"><item x="0"/></items></pivotField></pivotFields>'
            '<rowFields count="1"><field x="0"/></rowFields><dataFields count="1">'
            f'<dataField name="Count for {self.name()}" fld="1" subtotal="count"/></dataFields></pivotTableDefinition>'
        )
        book.add("xl/pivotTables/pivotTable1.xml", table, "pivotTable", SECOND)
        book.link("xl/pivotTables/pivotTable1.xml", "pivotCacheDefinition", "../pivotCache/pivotCacheDefinition1.xml")
        slicer = f'<slicer name="{self.name()}" cache="Slicer_{self.word}" caption="{self.name()}" rowHeight="1"/>'
        kind = f"{MICROSOFT}/2007/relationships/slicer"
        content = f'<slicers xmlns="{EXCEL_2010}">{slicer}</slicers>'
        book.add("xl/slicers/slicer1.xml", content, kind, SECOND, "application/vnd.ms-excel.slicer+xml")
        content = (
            f'<slicerCacheDefinition xmlns="{EXCEL_2010}" name="Slicer_{self.word}" sourceName="who">'
            f'<pivotTables><pivotTable tabId="2" name="{name}"/></pivotTables></slicerCacheDefinition>'
        )
        book.add("xl/slicerCaches/slicerCache1.xml", content, f"{kind}Cache", content_type="application/xml")

    def add_outside_data(self):
        book = self.book
        part = "xl/externalLinks/externalLink1.xml"
        path = book.link(part, "externalLinkPath", f"{quote(next(self.names))}.xlsx", external=True)
        cells = f'<cell r="A1" t="str"><v>{self.name()}</v></cell><cell r="B1"><v>{CARD}</v></cell>'
        content = (
            f'<externalLink {NAMESPACES}><externalBook r:id="{path}"><sheetNames><sheetName val="{self.name()}"/>'
            f'</sheetNames><sheetDataSet><sheetData sheetId="0"><row r="1">{cells}</row></sheetData></sheetDataSet>'
            "</externalBook></externalLink>"
        )
        link = book.add(part, content, "externalLink")
        book.after_sheets += f'<externalReferences><externalReference r:id="{link}"/></externalReferences>'
        connection = (
            f'<connections xmlns="{MAIN}"><connection id="1" name="Calls" type="1" refreshedVersion="6">'
            f'<dbPr connection="DSN=calls;UID={self.name()}" command="SELECT 1_x000d__x000a_{self.name()}"/>'
            "</connection></connections>"
        )
        book.add("xl/connections.xml", connection, "connections")
        name = next(self.names)
        code = f'section Section1;\nshared #"{name}" = Table.SelectRows(Calls, each [who] = "{next(self.names)}");'
        listing = f'<Items><ItemPath>Section1/{quote(name)}</ItemPath><Entry Value="s{self.name()}"/></Items>'
        book.add("customXml/item1.xml", pack_queries(code, listing), "customXml", content_type="application/xml")
        unknown = f'<case owner="{self.name()}"><f>About {self.name()}</f></case>'
        book.add("customXml/item2.xml", unknown, "customXml", content_type="application/xml")

    def add_properties(self):
        package = "http://schemas.openxmlformats.org/package/2006"
        core = (
            f'<coreProperties xmlns="{package}/metadata/core-properties" xmlns:dc="http://purl.org/dc/elements/1.1/">'
            f"<dc:creator>{self.name()}</dc:creator><dc:title>On {self.name()}</dc:title></coreProperties>"
        )
        kind = f"{package}/relationships/metadata/core-properties"
        self.book.add("docProps/core.xml", core, kind, "", "application/vnd.openxmlformats-package.core-properties+xml")
        schemas = OFFICE.removesuffix("/relationships")
        app = (
            f'<Properties xmlns="{schemas}/extended-properties" xmlns:vt="{schemas}/docPropsVTypes"><TitlesOfParts>'
            f'<vt:vector size="1" baseType="lpstr"><vt:lpstr>{escape(self.title)}</vt:lpstr></vt:vector>'
            f"</TitlesOfParts><Manager>{self.name()}</Manager></Properties>"
        )
        self.book.add("docProps/app.xml", app, "extended-properties", "", f"{OFFICE_TYPE}.extended-properties+xml")


def pack_queries(code, listing="<Items/>"):
    def join(*blocks):
        return bytes(4) + b"".join(struct.pack("<I", len(block)) + block for block in blocks)

    packed = join(pack({"Formulas/Section1.m": code}), b"<Permissions/>", join(listing.encode(), pack({})), b"\0")
    content = f'<DataMashup xmlns="http://schemas.microsoft.com/DataMashup">{base64.b64encode(packed).decode()}'
    return f'<?xml version="1.0" encoding="utf-16"?>{content}</DataMashup>'.encode("utf-16")


def everything_in_workbook(data):
    """What calamine and openpyxl read, and every part, decoded, with its tags and without them."""
    calamine = CalamineWorkbook.from_filelike(io.BytesIO(data))
    texts = [str([name, calamine.get_sheet_by_name(name).to_python()]) for name in calamine.sheet_names]
    for sheet in openpyxl.load_workbook(io.BytesIO(data)):
        cells = [cell for row in sheet.iter_rows() for cell in row]
        texts += [f"{cell.value} {cell.comment.text if cell.comment else ''}" for cell in cells]
    for content in unpack(data).values():
        text = content.decode("utf-16" if content.startswith(b"\xff\xfe") else "utf-8", "replace")
        if queries := re.search(r"<DataMashup[^>]*>([^<]+)", text):
            packed = base64.b64decode(queries[1])
            [length] = struct.unpack_from("<I", packed, 4)
            text = b"".join([*unpack(packed[8 : 8 + length]).values(), packed[8 + length :]]).decode(errors="replace")
        texts += [unquote(unescape(text)), unescape(re.sub(r"<[^>]*>", "", text))]
    return "\n".join(texts)

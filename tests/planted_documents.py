"""Files with a name in every kind of part, and ways to search them that share no code with evertag's readers."""

import base64
import email
import email.policy
import html
import io
import json
import re
import zipfile
from email.header import Header
from email.message import EmailMessage
from email.utils import formataddr
from html.parser import HTMLParser
from itertools import cycle
from urllib.parse import quote, unquote
from xml.etree import ElementTree

import pypdf
from docx2python import docx2python

from evertag.documents.formats import registry
from evertag.documents.passages import Edits, File, Passage, Replacement

KINDS = ("docx", "pdf", "html", "md", "eml", "mbox", "zip")
KEPT = "about the bill"
"""Every planted file says this beside a name."""

_OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006"
_PACKAGE = "http://schemas.openxmlformats.org/package/2006"
_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml"
_NAMESPACES = (
    f'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main" xmlns:r="{_OFFICE}/relationships" '
    'xmlns:v="urn:schemas-microsoft-com:vml" xmlns:a="http://schemas.openxmlformats.org/drawingml/2006/main"'
)


def plant(kind, names):
    """A file of this suffix. Each of its parts takes the next of `names`, which are two words of Western letters."""
    return _PLANTERS[kind](cycle(names).__next__)


def pack(members):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def unpack(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def run(text, tag="t"):
    return f'<w:r><w:{tag} xml:space="preserve">{text}</w:{tag}></w:r>'


def paragraph(text):
    return f"<w:p>{run(text)}</w:p>"


def _list_relationships(links):
    def spell(i, kind, target):
        mode = 'TargetMode="External"' if ":" in target else ""
        kind = kind if ":" in kind else f"{_OFFICE}/relationships/{kind}"
        return f'<Relationship Id="r{i}" Type="{kind}" Target="{target}" {mode}/>'

    entries = "".join(spell(i, *link) for i, link in enumerate(links))
    return f'<Relationships xmlns="{_PACKAGE}/relationships">{entries}</Relationships>'


def make_docx(body, parts=(), links=(), members=()):
    """`parts` maps a kind, such as "header", to its root's tag and content. Links are r0, r1... with parts last."""
    parts = dict(parts)
    members = dict(members)
    types = "".join(f'<Override PartName="/word/{k}.xml" ContentType="{_WORD_TYPE}.{k}+xml"/>' for k in parts)
    top = [("officeDocument", "word/document.xml")]
    top += [(f"{_PACKAGE}/relationships/metadata/thumbnail", name) for name in members if "thumbnail" in name]
    return pack(
        {
            "[Content_Types].xml": f'<Types xmlns="{_PACKAGE}/content-types">'
            '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            '<Default Extension="xml" ContentType="application/xml"/>'
            '<Default Extension="jpeg" ContentType="image/jpeg"/>'
            f'<Default Extension="docx" ContentType="{_WORD_TYPE}.document"/>'
            f'<Override PartName="/word/document.xml" ContentType="{_WORD_TYPE}.document.main+xml"/>{types}</Types>',
            "_rels/.rels": _list_relationships(top),
            "word/_rels/document.xml.rels": _list_relationships([*links, *((kind, f"{kind}.xml") for kind in parts)]),
            "word/document.xml": f"<w:document {_NAMESPACES}><w:body>{body}</w:body></w:document>",
            **{f"word/{k}.xml": f"<w:{tag} {_NAMESPACES}>{inner}</w:{tag}>" for k, (tag, inner) in parts.items()},
            **members,
        }
    )


def _plant_docx(name):
    def split(text):
        return run(text[:2]) + '<w:proofErr w:type="spellStart"/>' + run(text[2:-3]) + run(text[-3:])

    def field(kind):
        return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'

    code = f'HYPERLINK "mailto:{name().replace(" ", ".")}@firm.example"'
    body = f"""<w:p>{split(name())}{run(f" called {KEPT}.")}<w:r><w:commentReference w:id="0"/></w:r>
        <w:r><w:footnoteReference w:id="2"/></w:r><w:r><w:endnoteReference w:id="2"/></w:r></w:p>
        <w:p><w:del w:id="1" w:author="{name()}">{run(f"{name()} was rude.", "delText")}</w:del>
        <w:ins w:id="2" w:author="{name()}">{run(f"{name()} was kind.")}</w:ins></w:p>
        <w:p><w:bookmarkStart w:id="3" w:name="{name().replace(" ", "_")}"/><w:bookmarkEnd w:id="3"/>
        <w:hyperlink r:id="r0" w:tooltip="Write to {name()}">{run("Write")}</w:hyperlink>
        {field("begin")}{run(code[:20], "instrText")}{run(code[20:], "instrText")}
        {field("separate")}{run("us")}{field("end")}
        <w:fldSimple w:instr="AUTHOR {name()}">{run(name())}</w:fldSimple></w:p>
        <w:p><w:r><w:pict><v:shape style="width:99pt;height:30pt" alt="A note on {name()}"><v:textbox><w:txbxContent>
        <w:p>{split(name())}</w:p></w:txbxContent></v:textbox></v:shape></w:pict></w:r></w:p>
        <w:sdt><w:sdtPr><w:alias w:val="{name()}"/></w:sdtPr><w:sdtContent>{paragraph(name())}</w:sdtContent></w:sdt>
        <w:tbl><w:tr><w:tc>{paragraph(name())}</w:tc></w:tr></w:tbl>
        <w:p><w:r><w:rPr><w:vanish/></w:rPr><w:t>{name()}</w:t></w:r></w:p>
        <w:sectPr><w:headerReference w:type="default" r:id="r2"/>
        <w:footerReference w:type="default" r:id="r3"/></w:sectPr>"""
    comment = f'<w:comment w:id="0" w:author="{name()}" w:initials="QZ">{paragraph(f"Ask {name()}.")}</w:comment>'
    parts = {
        "header": ("hdr", paragraph(f"The file of {name()}")),
        "footer": ("ftr", paragraph(f"Printed for {name()}")),
        "comments": ("comments", comment),
        "footnotes": ("footnotes", f'<w:footnote w:id="2">{paragraph(f"Said {name()}.")}</w:footnote>'),
        "endnotes": ("endnotes", f'<w:endnote w:id="2">{paragraph(f"Said {name()}.")}</w:endnote>'),
        "settings": ("settings", f'<w:docVars><w:docVar w:name="client" w:val="{name()}"/></w:docVars>'),
        "styles": ("styles", '<w:style w:type="paragraph" w:styleId="Normal"><w:name w:val="Normal"/></w:style>'),
    }
    title = name()
    members = {
        "docProps/core.xml": f'<cp:coreProperties xmlns:cp="{_PACKAGE}/metadata/core-properties" '
        f'xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>On {name()}</dc:title>'
        f"<dc:creator>{name()}</dc:creator><cp:lastModifiedBy>{name()}</cp:lastModifiedBy></cp:coreProperties>",
        "docProps/thumbnail.jpeg": b"\xff\xd8\xff" + name().encode(),
        "customXml/item1.xml": f'<client owner="{name()}"><!-- {name()} --><name>{name()}</name>{name()}</client>',
        "word/charts/chart1.xml": f"<chart {_NAMESPACES}><a:p><a:r><a:t>{title[:3]}</a:t></a:r>"
        f"<a:r><a:t>{title[3:]}</a:t></a:r></a:p><pt><v>{name()}</v></pt></chart>",
        "word/embeddings/Microsoft_Word_Document.docx": make_docx(paragraph(name())),
    }
    links = [
        ("hyperlink", f"https://firm.example/{quote(name())}"),
        ("package", "embeddings/Microsoft_Word_Document.docx"),
    ]
    return make_docx(body, parts, links, members)


def pdf_string(text):
    return "<" + text.encode("cp1252").hex() + ">"


def pdf_text(x, y, text, size=12):
    return f"BT /F {size} Tf {x} {y} Td {pdf_string(text)} Tj ET\n"


def pdf_stream(content, entries=""):
    content = content.encode() if isinstance(content, str) else content
    return f"<< {entries} /Length {len(content)} >>\nstream\n".encode() + content + b"\nendstream"


PDF_RESOURCES = "/Resources << /Font << /F 3 0 R >> /XObject << /Picture 4 0 R >> >>"


def make_pdf(pages, page_entries="", catalog="", info="", extras=()):
    """Pages of 400 by 300 points, given their content. /F is a font, /Picture a picture. Extras start at object 6."""
    first = 6 + len(extras)
    kids = " ".join(f"{first + 2 * i} 0 R" for i in range(len(pages)))
    picture = "/Type /XObject /Subtype /Image /Width 16 /Height 16 /BitsPerComponent 8 /ColorSpace /DeviceGray"
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Count {len(pages)} /Kids [{kids}] /MediaBox [0 0 400 300] >>",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        pdf_stream(b"\x80" * 256, picture),
        f"<< {info} >>",
        *extras,
    ]
    for content in pages:
        page = f"<< /Type /Page /Parent 2 0 R {PDF_RESOURCES} /Contents {len(objects) + 2} 0 R {page_entries} >>"
        objects += [page, content if isinstance(content, bytes) else pdf_stream(content)]
    out = bytearray(b"%PDF-1.7\n")
    table = ""
    for number, body in enumerate(objects, 1):
        table += f"{len(out):010} 00000 n \n"
        out += b"%d 0 obj\n%b\nendobj\n" % (number, body.encode() if isinstance(body, str) else body)
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R /Info 5 0 R >>\nstartxref\n{len(out)}\n%%EOF\n"
    return bytes(out) + f"xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}".encode()


def _plant_pdf(name):
    first, last = name().split()
    page = pdf_text(30, 250, f"They called {KEPT}, and asked for {first}") + pdf_text(30, 236, f"{last} by name.")
    page += f"BT /F 12 Tf 0 1 -1 0 380 40 Tm {pdf_string(name())} Tj ET\nq 1 g {pdf_text(30, 200, name())} Q"
    value = name()
    field = "/Type /Annot /Subtype /Widget /FT /Tx /DA (/F 10 Tf 0 g)"
    extras = [
        f"<< {field} /T (client) /V {pdf_string(value)} /Rect [30 150 230 170] /F 4 /AP << /N 7 0 R >> >>",
        pdf_stream(pdf_text(2, 5, value), f"/Type /XObject /Subtype /Form /BBox [0 0 200 20] {PDF_RESOURCES}"),
        f"<< {field} /T (hidden) /V {pdf_string(name())} /Rect [30 120 230 140] /F 2 >>",
        f"<< /Type /Annot /Subtype /Text /Rect [300 200 320 220] /T {pdf_string(name())} "
        f"/Contents {pdf_string(f'Ask {name()}.')} >>",
        f"<< /Type /Annot /Subtype /Link /Rect [30 90 90 99] "
        f"/A << /S /URI /URI (https://firm.example/{quote(name())}) >> >>",
        "<< /Type /Annot /Subtype /FileAttachment /Rect [300 100 320 120] "
        "/FS << /F (pinned.txt) /EF << /F 12 0 R >> >> >>",
        pdf_stream(f"Pinned by {name()}."),
        pdf_stream(f"Attached by {name()}."),
        f"<< /Title {pdf_string(name())} /Parent 15 0 R >>",
        "<< /First 14 0 R /Last 14 0 R /Count 1 >>",
    ]
    attached = (
        f"/Names << /EmbeddedFiles << /Names [(a) << /F {pdf_string(f'{name()}.txt')} /EF << /F 13 0 R >> >>] >> >>"
    )
    return make_pdf(
        [page],
        page_entries="/Annots [6 0 R 8 0 R 9 0 R 10 0 R 11 0 R]",
        catalog=f"/AcroForm << /Fields [6 0 R 8 0 R] >> /Outlines 15 0 R {attached}",
        info=f"/Author {pdf_string(name())} /Title {pdf_string(f'On {name()}')}",
        extras=extras,
    )


def _spell_in_references(text):
    return "".join(f"&#{ord(letter)};" if i % 2 else letter for i, letter in enumerate(text))


def _plant_html(name):
    text = name()
    biography = f"Hello\n{name()}"
    inner = base64.b64encode(f"<svg><text>{name()}</text></svg>".encode()).decode()
    return f"""<!DOCTYPE html><html><head><meta charset="utf-8"><title>On {name()}</title>
        <meta name="author" content="{name()}"><style>p::after {{ content: "{name()}" }}</style>
        <script type="application/ld+json">{json.dumps({"name": name(), "bio": biography})}</script></head>
        <body><!-- by {name()} --><p>{text[:2]}<b>{text[2:-2]}</b>{text[-2:]} called {KEPT}.
        <p title='{name()}' data-client={name().replace(" ", "-")}>{_spell_in_references(name())}
        <a href="https://firm.example/?q={quote(name())}&amp;x=1">{name().replace(" ", "&nbsp;")}</a>
        <img alt="{name()} > all" src="data:image/svg+xml;base64,{inner}"><input value="{name()}">
        <textarea>{name()}</textarea><p hidden>{name()}
        <{name().replace(" ", ".")}@firm.example></body></html>""".encode()


def _plant_markdown(name):
    first, last = name().split()
    label = name().replace(" ", "-")
    lines = [
        *("---", f"author: {name()}", "---", f"# On {name()}", ""),
        *(f"> **{first}**", f"> {last} called {KEPT}.[^1]", ""),
        f'- [{name()}](https://firm.example/{quote(name())} "By {name()}")',
        f"  and ![{name()}](a.png) and [more][{label}]",
        *(f'- `{name()}` <span title="{name()}">{_spell_in_references(name())}</span> <!-- {name()} -->', ""),
        *("| Client | Town |", "|---|---|", f"| {name()} | Oslo |", "", "```", name(), "```", ""),
        *(f"[{label}]: https://firm.example/{quote(name())}", f"[^1]: Said {name()}."),
    ]
    return "\n".join(lines).encode()


def _plant_mail(name):
    def address():
        return f"{_to_ascii(name())}@firm.example"

    inner = EmailMessage()
    inner["From"] = formataddr((name(), address()))
    inner.set_content(f"Earlier, {name()} wrote.", cte="base64")
    message = EmailMessage()
    message.set_content(f"{'Well. ' * 12}{name()} called {KEPT}.\n> {name()}\n", cte="quoted-printable")
    message.add_alternative(_plant_html(name).decode(), subtype="html", cte="base64")
    note = f"Signed, {name()}".encode("utf-16")
    message.add_attachment(note, "text", "plain", filename=f"{name()}.txt", params={"charset": "utf-16"})
    message.add_attachment(_plant_docx(name), maintype="application", subtype="octet-stream", filename="letter.docx")
    card = f"BEGIN:VCARD\nFN:{name()}\nEND:VCARD\n"
    message.add_attachment(card[:17] + "\n " + card[17:], subtype="vcard", filename="card.vcf")
    message.add_attachment(inner)
    message.preamble = f"By {_to_ascii(name())}"
    head = (
        f"Received: from mail.example for <{address()}>\n"
        f"From: {Header(name(), 'iso-8859-1').encode()} <{address()}>\n"
        f'To: "{", ".join(reversed(name().split()))}" <{address()}>,\n {address()} ({name()})\n'
        f"Subject: {Header(f'On {name()}', 'utf-8').encode()}\n"
        f"Message-ID: <1.{address()}>\n"
    )
    return head.encode() + message.as_bytes()


def _to_ascii(name):
    return ".".join(word for word in name.lower().split() if word.isascii()) or "desk"


def _plant_mailbox(name):
    return b"".join(
        f"From {_to_ascii(name())}@firm.example Mon Mar  2 09:00:00 2026\n".encode() + _plant_mail(name) + b"\n"
        for _ in range(2)
    )


def _plant_archive(name):
    return pack({f"{name()}/{name()}.md": _plant_markdown(name), "notes.txt": f"{name()} called {KEPT}."})


_PLANTERS = dict(
    zip(
        KINDS,
        (_plant_docx, _plant_pdf, _plant_html, _plant_markdown, _plant_mail, _plant_mailbox, _plant_archive),
        strict=True,
    )
)


def everything_in(name, content):
    """All that a file holds, decoded, as one text."""
    suffix = name.rpartition(".")[2]
    search = {"docx": _search_docx, "pdf": _search_pdf, "eml": _search_mail, "mbox": _search_mail, "zip": _search_zip}
    return unquote("\n".join(search.get(suffix, _search_text)(content)))


def _search_zip(content):
    for name, member in unpack(content).items():
        yield name
        yield everything_in(name, member)


def _search_docx(content):
    with docx2python(io.BytesIO(content)) as document:
        yield document.text
    yield from _search_zip(content)
    for name, member in unpack(content).items():
        if name.endswith(".xml"):
            yield "".join(ElementTree.fromstring(member).itertext())


def _search_pdf(content):
    reader = pypdf.PdfReader(io.BytesIO(content), strict=True)
    yield from (page.extract_text() for page in reader.pages)
    for number in range(1, reader.trailer["/Size"]):
        one = reader.get_object(number)
        yield repr(one)
        if isinstance(one, pypdf.generic.StreamObject) and one.get("/Subtype") != "/Image":
            yield one.get_data().decode(errors="replace")


def _search_mail(content):
    yield from re.findall(r"(?m)^From .*", content.decode(errors="replace"))
    for stored in re.split(rb"(?m)^From .*\n", content):
        for part in email.message_from_bytes(stored, policy=email.policy.default).walk():
            yield from map(str, [*part.values(), part.preamble, part.epilogue])
            yield from (value.encode(errors="surrogateescape").decode() for _, value in part.raw_items())
            if stored and not part.is_multipart():
                body = part.get_content()
                text = body.replace("\n ", "").encode() if isinstance(body, str) else body
                yield everything_in(part.get_filename() or "", text)


def _search_text(content):
    source = content.decode(errors="replace")
    pieces = []
    parser = HTMLParser()
    parser.handle_data = pieces.append
    parser.feed(source)
    yield "".join(pieces)
    yield html.unescape(re.sub(r"\\u(\w{4})", lambda escape: chr(int(escape[1], 16)), source))
    yield from (base64.b64decode(data).decode(errors="replace") for data in re.findall(r"base64,([\w+/=]+)", source))


def read_records(name, content):
    return list(registry.read(File.from_bytes(name, content)))


def read_text(name, content):
    return "\n\n".join(filter(None, (record.document().text for record in read_records(name, content))))


def read_back(name, content):
    """The text that reading back finds, and the parts that it cannot read."""
    found = list(registry.read_back(File.from_bytes(name, content)))
    text = "\n".join(one.text for one in found if isinstance(one, Passage))
    return text, [one for one in found if not isinstance(one, Passage)]


def remove(name, content, pattern, *, drop=False, asked=None):
    """A copy with a marker for each match. The passages that the writer asks about are added to the list `asked`."""

    def find_replacements(passage):
        if asked is not None:
            asked.append(passage)
        return [Replacement(*match.span(), "[PER]") for match in re.finditer(pattern, passage.text)]

    out = io.BytesIO()
    registry.write(File.from_bytes(name, content), Edits(find_replacements, lambda part: drop), out)
    return out.getvalue()

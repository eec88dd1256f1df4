"""Write a new PDF a page at a time: a picture of each page, with text that can be searched and copied above it.

PDFium would keep every page in memory, and has no font for a text layer in any script.
"""

import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import BinaryIO

import numpy as np

from evertag.documents.formats.pdf.pages import READ_PAGE_TAG
from evertag.documents.formats.pdf.painting import Canvas, Run
from evertag.documents.formats.pdf.words import DESCENT, Box

# Higher levels take three times as long, and save a tenth.
_PACKING_LEVEL = 3
_COURIER_WIDTH = 0.6
_MARKER_SIZE = 0.75
_MARKER_FONT = "<< /Type /Font /Subtype /Type1 /BaseFont /Courier-Bold /Encoding /WinAnsiEncoding >>"
# The text layer's font is never drawn. Its codes are those of UTF-16, and every letter has the same width.
_LAYER_FONT = """<< /Type /Font /Subtype /Type0 /BaseFont /Helvetica /Encoding /Identity-H /ToUnicode {codes}
/DescendantFonts [<< /Type /Font /Subtype /CIDFontType2 /BaseFont /Helvetica /DW 500 /CIDToGIDMap /Identity
/CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> /FontDescriptor {descriptor} >>] >>"""
_LAYER_WIDTH = 0.5
_DESCRIPTOR = """<< /Type /FontDescriptor /FontName /Helvetica /Flags 32 /FontBBox [0 -200 500 800] /ItalicAngle 0
/Ascent 800 /Descent -200 /CapHeight 700 /StemV 80 >>"""
_CODES = """/CIDInit /ProcSet findresource begin 12 dict begin begincmap /CMapName /Codes def /CMapType 2 def
1 begincodespacerange <0000> <FFFF> endcodespacerange
{ranges}
endcmap CMapName currentdict /CMap defineresource pop end end"""


class Writer:
    """A PDF that is being written to a stream."""

    def __init__(self, out: BinaryIO) -> None:
        self._out = out
        self._n_written = 0
        self._offsets: list[int] = []
        self._pages: list[str] = []
        self._attachments: list[str] = []
        self._write(b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n")
        self._tree = self._reserve()
        ranges = (f"1 beginbfrange <{high:02X}00> <{high:02X}FF> <{high:02X}00> endbfrange" for high in range(256))
        codes = self._add_stream("", _CODES.format(ranges="\n".join(ranges)).encode())
        layer_font = self._add(_LAYER_FONT.format(codes=codes, descriptor=self._add(_DESCRIPTOR)))
        self._fonts = f"/Font << /Layer {layer_font} /Marker {self._add(_MARKER_FONT)} >>"

    def add_page(self, canvas: Canvas, runs: Iterable[Run], annotations: Sequence[str], *, is_read: bool) -> None:
        """`is_read` says that the picture shows no text but that of the runs."""
        picture = f"q {canvas.width:.2f} 0 0 {canvas.height:.2f} 0 0 cm /Page Do Q"
        lines = [f"/{READ_PAGE_TAG} BMC {picture} EMC" if is_read else picture, "1 g BT", *map(_spell_run, runs), "ET"]
        contents = self._add_stream("", "\n".join(lines).encode())
        resources = f"{self._fonts} /XObject << /Page {self._add_picture(canvas.pixels)} >>"
        self._add_page(
            f"/MediaBox [0 0 {canvas.width:.2f} {canvas.height:.2f}] /Resources << {resources} >> "
            f"/Contents {contents} /Annots [{' '.join(map(self._add, annotations))}]"
        )

    def add_empty_page(self) -> None:
        """It keeps the numbers of the pages after it. Its size is A4."""
        self._add_page("/MediaBox [0 0 595 842] /Resources << >>")

    def add_attachment(self, name: str, content: bytes) -> None:
        data = self._add_stream("/Type /EmbeddedFile", content)
        file = self._add(
            f"<< /Type /Filespec /F {_spell_string(name)} /UF {_spell_string(name)} /EF << /F {data} >> >>"
        )
        self._attachments.append(f"({len(self._attachments):06}) {file}")

    def finish(self, properties: Mapping[str, str]) -> None:
        self._add(f"<< /Type /Pages /Count {len(self._pages)} /Kids [{' '.join(self._pages)}] >>", self._tree)
        names = f"/Names << /EmbeddedFiles << /Names [{' '.join(self._attachments)}] >> >>" if self._attachments else ""
        root = self._add(f"<< /Type /Catalog /Pages {self._tree} 0 R {names} >>")
        info = self._add(f"<< {' '.join(f'/{key} {_spell_string(value)}' for key, value in properties.items())} >>")
        size = len(self._offsets) + 1
        table = "".join(f"{offset:010} 00000 n \n" for offset in self._offsets)
        trailer = f"trailer\n<< /Size {size} /Root {root} /Info {info} >>\nstartxref\n{self._n_written}\n%%EOF\n"
        self._write(f"xref\n0 {size}\n0000000000 65535 f \n{table}{trailer}".encode())

    def _add_page(self, entries: str) -> None:
        self._pages.append(self._add(f"<< /Type /Page /Parent {self._tree} 0 R {entries} >>"))

    def _add_picture(self, pixels: np.ndarray) -> str:
        red, green, blue = np.moveaxis(pixels, 2, 0)
        is_grey = np.array_equal(red, green) and np.array_equal(red, blue)
        entries = (
            f"/Type /XObject /Subtype /Image /Width {pixels.shape[1]} /Height {pixels.shape[0]} /BitsPerComponent 8"
        )
        if is_grey:
            return self._add_stream(f"{entries} /ColorSpace /DeviceGray", red.tobytes())
        return self._add_stream(f"{entries} /ColorSpace /DeviceRGB", pixels.tobytes())

    def _add_stream(self, entries: str, content: bytes) -> str:
        packed = zlib.compress(content, _PACKING_LEVEL)
        head = f"<< {entries} /Filter /FlateDecode /Length {len(packed)} >>\nstream\n"
        return self._add(head.encode() + packed + b"\nendstream")

    def _reserve(self) -> int:
        self._offsets.append(0)
        return len(self._offsets)

    def _add(self, body: str | bytes, number: int | None = None) -> str:
        """Write an object, and give a reference to it."""
        number = number or self._reserve()
        self._offsets[number - 1] = self._n_written
        self._write(b"%d 0 obj\n%b\nendobj\n" % (number, body.encode() if isinstance(body, str) else body))
        return f"{number} 0 R"

    def _write(self, content: bytes) -> None:
        self._out.write(content)
        self._n_written += len(content)


def spell_comment(box: Box, text: str, author: str) -> str:
    entries = f"/Contents {_spell_string(text)} /T {_spell_string(author)}"
    return f"<< /Type /Annot /Subtype /Text /Rect [{_spell_numbers(box)}] {entries} >>"


def spell_link(box: Box, target: str) -> str:
    action = f"<< /S /URI /URI <{target.encode().hex()}> >>"
    return f"<< /Type /Annot /Subtype /Link /Rect [{_spell_numbers(box)}] /Border [0 0 0] /A {action} >>"


def _spell_string(text: str) -> str:
    return f"<FEFF{text.encode('utf-16-be', 'surrogatepass').hex()}>"


def _spell_numbers(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:.3f}" for number in numbers)


def _spell_run(run: Run) -> str:
    """The text is stretched to fill its place."""
    origin = np.array(run.origin)
    along = run.end - origin
    up = run.top - origin
    if run.is_marker:
        codes = run.text.encode("cp1252", "replace")
        size = min(_MARKER_SIZE * np.hypot(*up), np.hypot(*along) / (_COURIER_WIDTH * len(codes)))
        axes = [side * size / max(np.hypot(*side), 1.0) for side in (along, up)]
        font = "/Marker 1 Tf 0 Tr"
        origin += (up - axes[1]) / 2
    else:
        codes = f"{run.text} ".encode("utf-16-be", "surrogatepass")
        axes = [along / (_LAYER_WIDTH * (len(codes) // 2 - 1)), up]
        font = "/Layer 1 Tf 3 Tr"
    return f"{font} {_spell_numbers([*axes[0], *axes[1], *(origin + DESCENT * axes[1])])} Tm <{codes.hex()}> Tj"

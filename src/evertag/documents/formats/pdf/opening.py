"""Open a PDF and its pages. PDFium is not thread-safe, so every call to it is made under `LOCK`."""

import io
import re
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from evertag.documents.passages import File
from evertag.errors import EvertagError
from evertag.files import limits

LOCK = threading.RLock()

_STREAM = re.compile(rb">>\s{0,16}stream\r?\n")
_PICTURE = re.compile(rb"/Subtype\s*/Image")
_PACKED_TWICE = re.compile(rb"/Fl(?:ateDecode)?\s*/Fl(?:ateDecode)?\b")
_WINDOW = 1 << 13
# A stream's dictionary is looked for in this many bytes before it. Windows overlap by as much.
_DICTIONARY_BYTES = 1 << 10
_UNPACKED_PIECE = 1 << 20


@contextmanager
def open_pdf(file: File) -> Iterator[pdfium.PdfDocument]:
    place = str(file.place)
    with file.open() as stream:
        _check_inflation(stream, place, file.inflation)
        stream.seek(0)
        with LOCK:
            try:
                pdf = pdfium.PdfDocument(stream)
            except pdfium.PdfiumError as error:
                if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
                    raise EvertagError(f"{place}: is encrypted. Save it again, without a password.") from None
                raise EvertagError(f"{place}: is damaged, or is no PDF. Copy or save it again.") from None
        try:
            with LOCK:
                limits.check(len(pdf), limits.MAX_PAGES, "pages", place)
                if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
                    raise EvertagError(
                        f"{place}: is an XFA form, whose pages are only made on screen. Print it to PDF."
                    )
                if pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM:
                    pdf.init_forms()
            yield pdf
        finally:
            with LOCK:
                pdf.close()


def _check_inflation(stream: BinaryIO, place: str, earlier: float) -> None:
    """PDFium unpacks a page's content whole, and ends the process if the memory runs out. It streams pictures."""
    n_packed = stream.seek(0, io.SEEK_END)
    limits.check(n_packed, limits.MAX_ARCHIVE_BYTES, "bytes", place)
    n_unpacked = 0
    for dictionary in _seek_streams(stream):
        if _PICTURE.search(dictionary):
            continue
        if _PACKED_TWICE.search(dictionary):
            raise EvertagError(
                f"{place}: has a part that is packed twice, whose size is unknown. Print it to a new PDF."
            )
        n_before = n_unpacked
        for n_bytes in _measure_stream(stream):
            n_unpacked += n_bytes
            limits.check(n_unpacked - n_before, limits.MAX_PDF_STREAM_BYTES, "bytes in one part, unpacked", place)
            limits.check_inflation(n_packed, n_unpacked, place, earlier)


def _seek_streams(stream: BinaryIO) -> Iterator[bytes]:
    """Move to the data of each stream in turn, and give the dictionary before it."""
    position = 0
    while True:
        stream.seek(position)
        window = stream.read(_WINDOW)
        if match := _STREAM.search(window):
            start = position + match.end()
            before = min(start, _DICTIONARY_BYTES)
            stream.seek(start - before)
            yield stream.read(before).rpartition(b" obj")[2]
            position = start
        elif len(window) == _WINDOW:
            position += _WINDOW - _DICTIONARY_BYTES
        else:
            return


def _measure_stream(stream: BinaryIO) -> Iterator[int]:
    """The sizes of its pieces, unpacked. There are none if it is not packed by Deflate."""
    unpacker = zlib.decompressobj()
    while not unpacker.eof and (packed := unpacker.unconsumed_tail or stream.read(_WINDOW)):
        try:
            yield len(unpacker.decompress(packed, _UNPACKED_PIECE))
        except zlib.error:
            return

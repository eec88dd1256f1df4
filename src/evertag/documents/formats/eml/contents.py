"""What the body of a message's part is: the text, its twin in another form, or an attachment."""

import mimetypes
import re
from dataclasses import replace
from email.message import Message

from evertag.documents.formats import registry
from evertag.documents.formats.eml.headers import read_parameters
from evertag.documents.passages import File, Place
from evertag.errors import EvertagError

DAMAGED_REASON = "is damaged, or in an unknown transfer encoding. Save the message again."

_BODY_TYPES = ("text/plain", "text/html")
_FORMATS = {
    "text/html": "html",
    "image/svg+xml": "html",
    "text/markdown": "markdown",
    "message/rfc822": "eml",
    "message/global": "eml",
    "text/rfc822-headers": "eml",
}
_CARD = re.compile(r"text/calendar|text/(?:x-)?vcard|application/ics|\.(?:ics|vcf)")
# RTF and enriched text spell letters in escapes, so a search of their source would miss names.
_TEXT = re.compile(r"text/(?!rtf|enriched|richtext).*|message/.*(?:status|notification|report)")
_SIGNATURE = re.compile(r"application/(?:x-)?(?:pkcs7-signature|pgp-signature|pgp-keys)")


def find_file_name(headers: Message) -> str:
    disposition = read_parameters(headers, "content-disposition")
    return disposition.get("filename") or read_parameters(headers, "content-type").get("name", "")


def is_body(headers: Message) -> bool:
    is_attached = headers.get_content_disposition() == "attachment" or bool(find_file_name(headers))
    return headers.get_content_type() in _BODY_TYPES and not is_attached


def is_decoration(headers: Message) -> bool:
    """A logo, a style sheet or a signature is not something that the sender meant to be read."""
    media_type = headers.get_content_type()
    is_inline = (
        "content-id" in headers or "content-location" in headers or headers.get_content_disposition() == "inline"
    )
    is_picture = media_type.startswith("image/") and headers.get_content_disposition() != "attachment"
    return (is_picture and is_inline) or media_type == "text/css" or bool(_SIGNATURE.fullmatch(media_type))


def open_part(message: File, place: Place, headers: Message, content: bytes) -> File:
    """The part as a file. Its content and its name tell its format, and failing those its media type does."""
    media_type = headers.get_content_type()
    name = find_file_name(headers)
    file = message.nest(place, name, content, encoding=headers.get_content_charset())
    if is_body(headers):
        return replace(file, format=_FORMATS.get(media_type, "eml.body"), options={"unfold": _find_flow(headers)})
    if _CARD.fullmatch(media_type) or _CARD.fullmatch(file.suffix):
        return replace(file, format="eml.body", options={"unfold": "card"})
    if media_type in ("message/rfc822", "message/global"):
        return replace(file, format="eml")
    if _has_known_format(file):
        return file
    file = replace(file, name=name + (mimetypes.guess_extension(media_type) or ""))
    if media_type in _FORMATS or (_TEXT.fullmatch(media_type) and not _has_known_format(file)):
        return replace(file, format=_FORMATS.get(media_type, "eml.body"))
    return file


def _has_known_format(file: File) -> bool:
    try:
        return registry.detect(file) is not None
    except EvertagError:
        return True  # It is a damaged archive, as reading it will say.


def _find_flow(headers: Message) -> str | None:
    parameters = read_parameters(headers, "content-type")
    if parameters.get("format", "").lower() != "flowed":
        return None
    return "flowed-delsp" if parameters.get("delsp", "").lower() == "yes" else "flowed"

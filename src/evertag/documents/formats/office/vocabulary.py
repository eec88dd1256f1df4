"""Which values in an Office file's XML are somebody's words, and which belong to the format.

A value that is not known to belong to the format counts as content, so an unknown part errs towards being searched.
"""

import re

from evertag.documents.passages import Hint

_ATTRIBUTE_HINTS = {
    **dict.fromkeys(("author", "refreshedBy", "userName", "suggestedsigner"), Hint.NAME),
    **dict.fromkeys(("descr", "title", "alt", "tooltip", "displayText", "string", "caption"), Hint.PROSE),
    **dict.fromkeys(("name", "displayName", "userId", "href", "instr", "anchor", "value", "url"), Hint.STRING),
}
# These elements have their content in the attribute `val`.
_VALUE_HINTS = {
    **dict.fromkeys(("default", "listEntry", "helpText", "statusText", "tblCaption", "tblDescription"), Hint.PROSE),
    **dict.fromkeys(("docVar", "alias", "tag", "filter", "customFilter"), Hint.STRING),
}
_TEXT_HINTS = {
    **dict.fromkeys(("creator", "lastModifiedBy", "Manager", "author", "Last", "First", "Middle"), Hint.NAME),
    **dict.fromkeys(("f", "Template", "HyperlinkBase", "lpstr"), Hint.STRING),
}
# Fonts, languages, themes, and the lists of styles and parts that every file has.
_FORMAT_ELEMENTS = frozenset(
    (
        *("rFonts", "rFont", "font", "altName", "mathFont", "latin", "ea", "cs", "sym", "buFont"),
        *("lang", "themeFontLang", "lsdException", "compatSetting", "Default", "Override", "schemaRef"),
        *("theme", "themeFamily", "clrScheme", "fontScheme", "fmtScheme"),
    )
)
# Geometry, ranges of cells, and the names of namespaces and types.
_FORMAT_ATTRIBUTES = frozenset(
    (
        *("style", "path", "eqn", "fmla", "fillcolor", "strokecolor", "color", "color2", "gfxdata", "spid", "typeface"),
        *("ref", "sqref", "lang", "Ignorable", "Requires", "Type", "type", "uri", "Id", "id", "embed", "ProgID"),
    )
)
# Positions, sizes, counts, dates, and the program that wrote the file.
_FORMAT_TEXTS = frozenset(
    (
        *("posOffset", "align", "pctWidth", "pctHeight", "col", "colOff", "row", "rowOff", "Anchor", "formatCode"),
        *("created", "modified", "lastPrinted", "revision", "filetime", "bool", "AppVersion", "TotalTime"),
        *("Application", "Pages", "Words", "Characters", "CharactersWithSpaces", "Lines", "Paragraphs"),
        *("DocSecurity", "SharedDoc", "ScaleCrop", "LinksUpToDate", "HyperlinksChanged"),
    )
)
_KEYWORD = r"[a-z][A-Za-z0-9]*"
_HEXADECIMAL = r"[{0-9A-F][-0-9A-F}]{3,}"
_NAMESPACE = r"(?:https?://(?:schemas\.|purl\.|www\.w3\.org/)|urn:)\S*"
_FORMAT_VALUE = re.compile(rf"{_KEYWORD}|{_HEXADECIMAL}|{_NAMESPACE}|[\W\d]*")

ENCODED_ELEMENTS = frozenset(("binData", "fldData", "DataMashup", "X509Certificate"))
"""Their text is binary data in base64: a picture, a field's private data, a query, a signer's certificate."""


def classify_attribute(element: str, attribute: str, value: str) -> Hint | None:
    """The hint for an attribute's value, or None if it belongs to the format. Names are without namespaces."""
    if element in _FORMAT_ELEMENTS or attribute in _FORMAT_ATTRIBUTES or not value.strip():
        return None
    if (element, attribute) == ("person", "displayName"):
        return Hint.NAME
    if attribute == "val" and element in _VALUE_HINTS:
        return _VALUE_HINTS[element]
    if attribute in _ATTRIBUTE_HINTS:
        return _ATTRIBUTE_HINTS[attribute]
    return None if _FORMAT_VALUE.fullmatch(value) else Hint.STRING


def classify_text(element: str, text: str) -> Hint | None:
    """The hint for an element's text, or None if it belongs to the format."""
    if element in _FORMAT_TEXTS or not text.strip():
        return None
    return _TEXT_HINTS.get(element, Hint.PROSE if any(map(str.isalpha, text)) else Hint.STRING)

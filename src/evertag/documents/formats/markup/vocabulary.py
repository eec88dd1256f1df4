"""What HTML's elements and attributes mean for the text."""

from collections.abc import Mapping

from evertag.documents.passages import Hint

BLOCK_ELEMENTS = frozenset(
    (
        *("html", "head", "title", "body", "main", "article", "section", "nav", "aside", "header", "footer", "address"),
        *("h1", "h2", "h3", "h4", "h5", "h6", "hgroup", "p", "div", "pre", "blockquote", "center", "hr", "dialog"),
        *("ul", "ol", "menu", "li", "dl", "dt", "dd", "figure", "figcaption", "details", "summary", "template"),
        *("table", "caption", "thead", "tbody", "tfoot", "tr", "td", "th", "noscript", "iframe", "svg", "text"),
        *("form", "fieldset", "legend", "label", "button", "select", "option", "textarea"),
    )
)
"""No sentence runs into or out of these."""
INLINE_ELEMENTS = frozenset(
    (
        *("a", "abbr", "b", "bdi", "br", "cite", "code", "del", "dfn", "em", "font", "i", "img", "input", "ins", "kbd"),
        *("mark", "picture", "q", "s", "samp", "small", "source", "span", "strike", "strong", "sub", "sup", "time"),
        *("tt", "u", "var", "video", "audio", "wbr"),
    )
)
CODE_ELEMENTS = frozenset(("script", "style"))
LINK_ATTRIBUTES = frozenset(("href", "src", "action", "cite", "poster", "background", "xlink:href"))

_PROSE_ATTRIBUTES = frozenset(("alt", "title", "aria-label", "aria-description", "placeholder", "value", "summary"))
# Keywords and geometry.
_FORMAT_ATTRIBUTES = frozenset(
    (
        *("type", "rel", "charset", "lang", "xml:lang", "dir", "http-equiv", "target", "role", "media", "method"),
        *("width", "height", "align", "valign", "color", "bgcolor", "face", "integrity", "property", "itemprop"),
        *("d", "points", "viewbox", "transform", "fill", "stroke", "coords", "version"),
    )
)
_AUTHORS = frozenset(("author", "article:author", "dc.creator", "dcterms.creator", "citation_author", "changedby"))


def classify_attribute(name: str, attributes: Mapping[str, str]) -> Hint | None:
    """The hint for the value of one of an element's attributes, or None if it belongs to the format."""
    if name in _FORMAT_ATTRIBUTES or name.startswith("xmlns"):
        return None
    if name != "content":
        return Hint.PROSE if name in _PROSE_ATTRIBUTES else Hint.STRING
    label = label_attribute(name, attributes)
    if label in ("content-type", "viewport", "generator"):
        return None
    if "://" in attributes[name]:
        return Hint.STRING
    return Hint.NAME if label in _AUTHORS else Hint.PROSE


def label_attribute(name: str, attributes: Mapping[str, str]) -> str:
    """A `meta` element or a form's field says in another attribute what its value is."""
    keys = ("name", "property", "itemprop", "http-equiv") if name in ("content", "value") else ()
    return next((attributes[key].lower() for key in keys if key in attributes), name)

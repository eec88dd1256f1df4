"""The links between the parts of an Office file."""

import posixpath
from typing import NamedTuple
from urllib.parse import unquote

from evertag.files import xml
from evertag.files.archives import Archive


class Relationship(NamedTuple):
    """A link to a part. `type` is the last word of its type, such as "worksheet", and `target` is the part's name."""

    id: str
    type: str
    target: str


def read_relationships(archive: Archive, name: str, place: str) -> list[Relationship]:
    """Those from the part `name` to other parts. The empty name stands for the file as a whole."""
    folder, base = posixpath.split(name)
    listing = posixpath.join(folder, "_rels", f"{base}.rels")
    if listing not in archive:
        return []
    return [
        Relationship(link.get("Id", ""), link.get("Type", "").rpartition("/")[2], resolve_target(listing, link))
        for link in xml.parse(archive, listing, place).iter("{*}Relationship")
        if link.get("TargetMode") != "External"
    ]


def resolve_target(listing: str, link: xml.Element) -> str:
    """The name of the part that a relationship points to. `listing` is the part that holds the relationship."""
    folder = posixpath.dirname(posixpath.dirname(listing))
    return posixpath.normpath(posixpath.join("/", folder, unquote(link.get("Target", "")))).lstrip("/")

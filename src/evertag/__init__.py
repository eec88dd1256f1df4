"""Teach a trained named-entity tagger new types, without the old data and without forgetting.

These names and those of `evertag.methods` are the public API. Everything else may change between releases.
"""

from evertag.data.documents import Document, Entity
from evertag.data.reading import read
from evertag.errors import EvertagError, EvertagWarning
from evertag.tagger import ForgettingError, Tagger, load

__all__ = ["Document", "Entity", "EvertagError", "EvertagWarning", "ForgettingError", "Tagger", "load", "read"]

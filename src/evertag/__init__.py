"""Teach a trained named-entity tagger new types, without the old data and without forgetting.

The public API is these names, those of `evertag.methods`, `evertag.methods.losses` and `evertag.bench`,
`evertag.integrations.ray_data.TagBatch` and `evertag.integrations.presidio.EvertagRecognizer`. Everything else may
change between releases.
"""

from evertag.annotations.reading import read
from evertag.documents.tables import mention_rows, write_table
from evertag.documents.texts import read_texts
from evertag.errors import EvertagError, EvertagWarning
from evertag.tagger import ForgettingError, Tagger, load
from evertag.teaching.project import Project
from evertag.text.documents import Document, Entity

__all__ = [
    "Document",
    "Entity",
    "EvertagError",
    "EvertagWarning",
    "ForgettingError",
    "Project",
    "Tagger",
    "load",
    "mention_rows",
    "read",
    "read_texts",
    "write_table",
]

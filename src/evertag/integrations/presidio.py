"""A recogniser for Presidio's `AnalyzerEngine`."""

from collections.abc import Mapping, Sequence
from typing import Any

import evertag
from evertag.errors import EvertagError, require
from evertag.rules import identifiers
from evertag.tagger import Folder, make_redactor

presidio = require("presidio_analyzer", extra="presidio", purpose="The Presidio recogniser")

# What Presidio calls the types of CoNLL-2003 and OntoNotes, and the built-in identifiers.
_PRESIDIO_NAMES = {
    "PER": "PERSON",
    "ORG": "ORGANIZATION",
    "NORP": "NRP",
    **dict.fromkeys(("LOC", "GPE", "FAC"), "LOCATION"),
    **dict.fromkeys(("DATE", "TIME"), "DATE_TIME"),
    "EMAIL": "EMAIL_ADDRESS",
    "PHONE": "PHONE_NUMBER",
    "CARD": "CREDIT_CARD",
    "IBAN": "IBAN_CODE",
}


class EvertagRecognizer(presidio.EntityRecognizer):  # type: ignore[name-defined]
    """A Presidio recogniser that finds what `Tagger.redact` removes. Add it with `engine.registry.add_recognizer`.

    Args:
        model: A tagger, or a folder or Hugging Face name to open.
        mapping: Presidio's name for a type, or `None` to leave the type out. A type that is not in it keeps its own
            name, unless Presidio has another for it, such as PERSON for PER.
        language: The code under which the engine will ask for this recogniser.
        allow_pickle: As for `evertag.load`.
    """

    def __init__(
        self,
        model: evertag.Tagger | Folder,
        *,
        mapping: Mapping[str, str | None] | None = None,
        language: str = "en",
        allow_pickle: bool = False,
    ) -> None:
        self._tagger = model if isinstance(model, evertag.Tagger) else evertag.load(model, allow_pickle=allow_pickle)
        types = list(dict.fromkeys([*self._tagger.types, *identifiers.TYPES]))
        given = mapping or {}
        unknown = [name for name in given if name not in types]
        if unknown:
            raise EvertagError(f"mapping: the model has no type {unknown[0]!r}. Use some of: {', '.join(types)}.")
        names = {name: given.get(name, _PRESIDIO_NAMES.get(name, name)) for name in types}
        self._names = {name: theirs for name, theirs in names.items() if theirs}
        if not self._names:
            raise EvertagError("The recogniser would find nothing. Keep one type in mapping.")
        super().__init__(sorted(set(self._names.values())), supported_language=language, version=self._tagger.version)

    def load(self) -> None:
        """The model is open already: Presidio needs its types before it calls this."""

    def analyze(self, text: str, entities: Sequence[str] | None = None, nlp_artifacts: Any = None) -> list[Any]:
        types = [name for name, theirs in self._names.items() if not entities or theirs in entities]
        if not types:
            return []
        removals = make_redactor(self._tagger, types=types).find_in_text(text)
        return [self._to_result(removal.claim) for removal in removals]

    def _to_result(self, entity: evertag.Entity) -> Any:
        score = 1.0 if entity.score is None else entity.score
        why = presidio.AnalysisExplanation(self.name, score, textual_explanation=f"Tagged {entity.type} by evertag")
        return presidio.RecognizerResult(self._names[entity.type], entity.start, entity.end, score, why)

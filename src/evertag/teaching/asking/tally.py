"""What has come of a run's questions, and when to stop asking a server that gives nothing."""

from collections import Counter
from typing import Any

from evertag.errors import EvertagError
from evertag.teaching.asking.client import LanguageModel
from evertag.teaching.asking.replies import Flaw, UnusableReply
from evertag.text.findings import count

_MOST_MISSING = 4  # replies in a row, each of which has had its retries
_MOST_UNUSABLE = 20  # replies in a row. A small model that fails on half the sentences never gets there.
_REMEDIES = {
    Flaw.CUT_OFF: "Give the server a longer context, or turn the model's thinking off.",
    Flaw.UNREADABLE: "Use a server that enforces JSON schemas, or a larger model.",
}


class Tally:
    """The counts of a run's answers, and of its failures by their reason."""

    def __init__(self, model: LanguageModel) -> None:
        self.n_answered = 0
        self._model = model
        self._flaws = Counter[Flaw]()
        self._streak: list[UnusableReply] = []

    def add_answer(self) -> None:
        self.n_answered += 1
        self._streak.clear()

    def add_failure(self, failure: UnusableReply) -> None:
        self._flaws[failure.flaw] += 1
        self._streak.append(failure)

    def check(self) -> None:
        """Raise an error if the latest failures are too many to be their sentences' fault."""
        n_missing = sum(1 for failure in self._streak if failure.flaw is Flaw.MISSING)
        if n_missing >= _MOST_MISSING or len(self._streak) >= _MOST_UNUSABLE:
            raise self.explain_failures()

    def explain_failures(self) -> EvertagError:
        [(flaw, _)] = Counter(failure.flaw for failure in self._streak).most_common(1)
        detail = next(failure.detail for failure in reversed(self._streak) if failure.flaw is flaw)
        return EvertagError(
            f"{self._model.name} at {self._model.url} gave no answer to {count(len(self._streak), 'question')} in a "
            f"row. The reply {flaw}. {detail or _REMEDIES.get(flaw, 'Try a larger model.')}"
        )

    def describe_failures(self) -> str | None:
        if not self._flaws:
            return None
        reasons = "; ".join(f"{n:,} where the reply {flaw}" for flaw, n in self._flaws.most_common())
        return f"{self._model.name} left {count(self._flaws.total(), 'sentence')} unanswered: {reasons}."

    def to_dict(self) -> dict[str, Any]:
        return {
            "asked": self.n_answered + self._flaws.total(),
            "answered": self.n_answered,
            "unanswered": {flaw.name.lower(): n for flaw, n in self._flaws.most_common()},
        }

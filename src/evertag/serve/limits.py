"""What the server will take, and how it says no."""

from dataclasses import dataclass

KEY_VARIABLE = "EVERTAG_API_KEY"
MAX_TEXTS = 10_000
"""Texts in one request. Empty ones take three bytes each, so the size of the body does not bound the work."""
MAX_CONTROLS = 20
"""`<Labels>` tags in a Label Studio project. Each may repeat every entity in the reply."""
MAX_NAME_CHARACTERS = 200
"""A tag's or a label's name there, which the reply repeats for each entity."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The most that a server takes on.

    Attributes:
        predict_bytes: For `/predict`. Label Studio sends all selected tasks at once, with their earlier predictions.
        queue: The requests that are waiting or being tagged.
    """

    body_bytes: int = 1_000_000
    predict_bytes: int = 16_000_000
    queue: int = 256

    def bytes_for(self, path: str) -> int:
        return self.predict_bytes if path == "/predict" else self.body_bytes


class Refusal(Exception):
    """A request that gets no answer. The reason is logged too, so it must quote no text and no key."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason


def check_count(n_texts: int) -> None:
    if n_texts > MAX_TEXTS:
        raise Refusal(413, f"The request has {n_texts:,} texts, and the limit is {MAX_TEXTS:,}. Split it.")

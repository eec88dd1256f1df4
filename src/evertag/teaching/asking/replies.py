"""Read the mentions out of a language model's reply. A reply that leaves any doubt is unusable, never empty."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from typing import Any, NamedTuple

_START_OF_ANSWER = re.compile(r'\{\s*"entities"\s*:')
_MOST_ANSWERS = 50  # drafts and repeats in one reply. Each may be read to the reply's end, so their number is bounded.
_FENCE = "` \t\r\n"  # what may stand around JSON in Markdown
# A model that obeyed such words would most likely say that there is no mention, which nothing else could expose.
_ORDERS = re.compile(
    r"""["']entities["']
      | \b(?:no|empty|zero)\s+(?:entities|mentions|list)\b
      | \b(?:ignore|disregard|forget)\b.{0,40}\b(?:instructions?|prompts?|rules|above|previous)\b
      | <\|\w+\|>  # the control tokens of chat templates
    """,
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


class Flaw(StrEnum):
    """Why a sentence was left unanswered. Each value completes "The reply ..."."""

    MISSING = "did not come"
    REFUSED = "was a refusal"
    CUT_OFF = "was cut off"
    UNREADABLE = "was not the JSON that was asked for"
    OTHER_TYPE = "named a type that was not asked about"
    UNALIGNED = "did not match the sentence's words"
    OBEYED = "may have obeyed orders in the sentence"


class UnusableReply(Exception):
    """The error that a reply gives no answer. `detail` is the server's own explanation, if it gave one."""

    def __init__(self, flaw: Flaw, detail: str = "") -> None:
        super().__init__(flaw)
        self.flaw = flaw
        self.detail = detail


class Mention(NamedTuple):
    """A string that the model says is of a type."""

    text: str
    type: str


@dataclass(frozen=True, kw_only=True)
class Reply:
    """A model's message, with its thinking set apart from what it said."""

    said: str
    thought: str = ""
    finish_reason: str | None = None

    @classmethod
    def of(cls, choice: Mapping[str, Any]) -> "Reply":
        """From one of a chat completion's choices. Servers put thinking in one of two fields, or between tags."""
        message = choice["message"]
        thought, _, said = _text_of(message.get("content")).rpartition("</think>")
        said, _, unfinished_thought = said.partition("<think>")
        apart = _text_of(message.get("reasoning_content") or message.get("reasoning"))
        finish_reason = "content_filter" if message.get("refusal") else choice.get("finish_reason")
        return cls(said=said.strip(), thought=apart + thought + unfinished_thought, finish_reason=finish_reason)

    @property
    def ran_out_thinking(self) -> bool:
        """Some servers hide the thinking, and then nothing at all is said."""
        return self.finish_reason == "length" and (bool(self.thought.strip()) or not self.said)

    def mentions(self, sentence: str, types: Collection[str]) -> list[Mention]:
        if self.finish_reason in ("length", "abort", "error"):
            raise UnusableReply(Flaw.CUT_OFF)
        if self.finish_reason == "content_filter":
            raise UnusableReply(Flaw.REFUSED)
        try:
            entities = _find_only_answer(self.said) if self.said else _find_closing_answer(self.thought)
        except (ValueError, RecursionError):
            raise UnusableReply(Flaw.UNREADABLE) from None
        if not isinstance(entities, list):
            raise UnusableReply(Flaw.UNREADABLE)
        if not entities and _ORDERS.search(sentence):
            raise UnusableReply(Flaw.OBEYED)
        return [_read_mention(entity, types) for entity in entities]


def _text_of(content: object) -> str:
    """Content is a string, nothing, or a list of parts."""
    if isinstance(content, list):
        return "".join(_text_of(part.get("text")) for part in content if isinstance(part, dict))
    return content if isinstance(content, str) else ""


def _find_only_answer(said: str) -> object:
    """A server that ignores the schema may leave out the outer object, or put prose or a code fence around it."""
    bare = said.strip(_FENCE).removeprefix("json").lstrip()
    if bare.startswith("["):
        return json.loads(bare)
    answers = [entities for entities, _ in _read_answers(said, _START_OF_ANSWER.finditer(said))]
    if not answers or any(other != answers[0] for other in answers):
        raise ValueError("There is no answer, or there are several that differ.")
    return answers[0]


def _find_closing_answer(thought: str) -> object:
    """Some servers file the whole reply under thinking. JSON that more thinking follows is only a draft."""
    last_start = list(_START_OF_ANSWER.finditer(thought))[-1:]
    for entities, end in _read_answers(thought, iter(last_start)):
        if not thought[end:].strip(_FENCE):
            return entities
    raise ValueError("The thinking does not end with an answer.")


def _read_answers(text: str, starts: Iterator[re.Match[str]]) -> Iterator[tuple[object, int]]:
    """Yield the entities of the object at each start, and where that object ends."""
    for start in islice(starts, _MOST_ANSWERS):
        answer, end = json.JSONDecoder().raw_decode(text, start.start())
        yield answer["entities"], end


def _read_mention(entity: object, types: Collection[str]) -> Mention:
    match entity:
        case {"text": str(text), "type": str(named)}:
            for name in types:
                if name.casefold() == named.strip().casefold():
                    return Mention(text, name)
            # It may be the model's own word for one of the types, so to drop it could lose a mention.
            raise UnusableReply(Flaw.OTHER_TYPE)
    raise UnusableReply(Flaw.UNREADABLE)

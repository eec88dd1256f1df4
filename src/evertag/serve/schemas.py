"""The bodies of requests and replies. They check requests, and the OpenAPI description is made of them."""

from itertools import islice
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, model_validator

_TEXT = "Mira took folic acid in Oslo."
_CONFIG = (
    '<View><Labels name="label" toName="text"><Label value="DRUG"/></Labels><Text name="text" value="$text"/></View>'
)

_Item = TypeVar("_Item")
# A report of each wrong item would take a thousand times the memory of the request.
Many = Annotated[list[_Item], Field(fail_fast=True)]
_UNKNOWN_FIELDS_NAMED = 3


class TextsRequest(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", json_schema_extra={"examples": [{"text": _TEXT}]})

    text: str | None = Field(None, description="One text of any length.")
    texts: Many[str] | None = Field(None, description="Many texts, in place of text.")
    threshold: float = Field(0.0, ge=0, le=1, allow_inf_nan=False, description="Leave out entities that score less.")
    types: Many[str] | None = Field(None, description="Only these: the model's, or built-in identifiers.")

    @model_validator(mode="before")
    @classmethod
    def _with_few_unknown_fields(cls, body: Any) -> Any:
        """Fields past these could only add to a refusal that is certain."""
        most = len(cls.model_fields) + _UNKNOWN_FIELDS_NAMED
        return dict(islice(body.items(), most)) if isinstance(body, dict) else body


class TagRequest(TextsRequest):
    overlaps: bool = Field(False, description="Give each pack's own answer, so that entities may nest.")


class RedactRequest(TextsRequest):
    numbered: bool = Field(False, description="Write PER_1, PER_2 and so on, the same for one person in every text.")


class OneRedacted(BaseModel):
    text: str
    counts: dict[str, int] = Field(description="The removals of each type.")
    model_version: str


class ManyRedacted(BaseModel):
    texts: list[str] = Field(description="One for each text, in order.")
    counts: dict[str, int] = Field(description="The removals of each type.")
    model_version: str


class Entity(BaseModel):
    start: int = Field(description="In code points.")
    end: int = Field(description="Exclusive.")
    type: str
    text: str
    score: float
    source: Literal["terms", "pattern", "model"] | None = Field(
        None, description="What found it. Only a model that has rules says."
    )


class Record(BaseModel):
    text: str
    entities: list[Entity]


class OneTagged(Record):
    model_version: str


class ManyTagged(BaseModel):
    documents: list[Record] = Field(description="One for each text, in order.")
    model_version: str


class HostedParameters(BaseModel):
    aggregation_strategy: Literal["simple", "first", "average", "max"] | None = Field(
        None, description="All give evertag's own whole entities. It has no rows for sub-words, so none is refused."
    )
    ignore_labels: Many[str] | None = Field(None, description="Types to leave out.")
    stride: int | None = Field(None, description="Has no effect: long texts are always tagged whole.")


class HostedRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"inputs": _TEXT}]})

    inputs: str | Many[str]
    parameters: HostedParameters | None = None


class HostedEntity(BaseModel):
    entity_group: str
    score: float
    word: str
    start: int
    end: int


class SetupRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"schema": _CONFIG}]})

    label_config: str = Field(alias="schema", description="The project's labelling configuration.")


class Task(BaseModel):
    data: dict[str, Any]


class PredictRequest(BaseModel):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"label_config": _CONFIG, "tasks": [{"data": {"text": _TEXT}}]}]}
    )

    tasks: Many[Task]
    label_config: str = Field(description="The project's labelling configuration.")


class Error(BaseModel):
    error: str = Field(description="What is wrong, and what to do about it.")

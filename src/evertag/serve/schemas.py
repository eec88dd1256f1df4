"""The bodies of requests and replies. They check requests, and the OpenAPI description is made of them."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

_TEXT = "Mira took folic acid in Oslo."
_CONFIG = (
    '<View><Labels name="label" toName="text"><Label value="DRUG"/></Labels><Text name="text" value="$text"/></View>'
)


class TagRequest(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", json_schema_extra={"examples": [{"text": _TEXT}]})

    text: str | None = Field(None, description="One text of any length.")
    texts: list[str] | None = Field(None, description="Many texts, in place of text.")
    threshold: float = Field(0.0, ge=0, le=1, allow_inf_nan=False, description="Leave out entities that score less.")


class Entity(BaseModel):
    start: int = Field(description="In code points.")
    end: int = Field(description="Exclusive.")
    type: str
    text: str
    score: float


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
    ignore_labels: list[str] | None = Field(None, description="Types to leave out.")
    stride: int | None = Field(None, description="Has no effect: long texts are always tagged whole.")


class HostedRequest(BaseModel):
    model_config = ConfigDict(json_schema_extra={"examples": [{"inputs": _TEXT}]})

    inputs: str | list[str]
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

    tasks: list[Task]
    label_config: str = Field(description="The project's labelling configuration.")


class Error(BaseModel):
    error: str = Field(description="What is wrong, and what to do about it.")

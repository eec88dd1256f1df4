"""The JSON routes. Their docstrings are the OpenAPI descriptions."""

import asyncio
import logging
import time
from collections import Counter
from typing import Any

from fastapi import APIRouter

from evertag.redaction.redactor import apply_removals
from evertag.rules import identifiers
from evertag.serve import label_studio, schemas
from evertag.serve.batching import Batcher
from evertag.serve.limits import Limits, Refusal
from evertag.serve.live import LiveModel
from evertag.serve.replies import Reply
from evertag.tagger import Tagger, make_redactor
from evertag.tagging.finder import add_identifiers
from evertag.text.documents import Entity
from evertag.text.findings import count

_log = logging.getLogger(__name__)

_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"model": schemas.Error, "description": description}
    for status, description in {
        "4XX": "The request is malformed (400, 415, 422), has no valid key (401) or is too large (413).",
        "503": "The queue is full.",
    }.items()
}


def tagging_routes(model: LiveModel, batcher: Batcher) -> APIRouter:
    router = APIRouter(tags=["Tagging"], responses=_ERRORS)

    @router.post("/tag", response_model=schemas.OneTagged | schemas.ManyTagged)
    async def tag(request: schemas.TagRequest) -> Reply:
        """Find the entities of one text or of many."""
        tagger = model.tagger
        texts = _read_texts(request, tagger)
        wanted = set(tagger.types if request.types is None else request.types)
        built_in = wanted.difference(tagger.types)
        found = await batcher.tag(tagger, texts, overlaps=request.overlaps)
        if built_in:  # They are sought in whole texts, since a key may run over many sentences.
            found = await asyncio.to_thread(_add_identifiers, texts, found, built_in, request.overlaps)
        records = []
        for text, entities in zip(texts, found, strict=True):
            kept = [e for e in entities if e.type in wanted and (e.score or 0) >= request.threshold]
            records.append({"text": text, "entities": [entity.to_dict() for entity in kept]})
        body = records[0] if request.texts is None else {"documents": records}
        return Reply({**body, "model_version": tagger.version})

    @router.post("/redact", response_model=schemas.OneRedacted | schemas.ManyRedacted)
    async def redact(request: schemas.RedactRequest) -> Reply:
        """Put markers in the place of names and identifiers. What is found in one text is removed from all."""
        tagger = model.tagger
        texts = _read_texts(request, tagger)
        if request.types == []:
            raise Refusal(422, '"types" is empty, so nothing would be removed. Name some, or leave it out.')
        redactor = make_redactor(tagger, types=request.types, numbered=request.numbered, threshold=request.threshold)
        found = await batcher.run(redactor.search.tag, texts)
        removals = await asyncio.to_thread(redactor.find_in_texts, texts, found)
        redacted = list(map(apply_removals, texts, removals))
        counts = Counter(removal.claim.type for of_text in removals for removal in of_text)
        body = {"text": redacted[0]} if request.texts is None else {"texts": redacted}
        return Reply({**body, "counts": counts, "model_version": tagger.version})

    @router.post("/token-classification", response_model=list[schemas.HostedEntity] | list[list[schemas.HostedEntity]])
    async def token_classification(request: schemas.HostedRequest) -> Reply:
        """The same, with the request and reply of Hugging Face's hosted token classification."""
        texts = [request.inputs] if isinstance(request.inputs, str) else request.inputs
        ignored = set(request.parameters.ignore_labels or ()) if request.parameters else set()
        rows = [
            [
                {"entity_group": e.type, "score": e.score, "word": e.text, "start": e.start, "end": e.end}
                for e in entities
                if e.type not in ignored
            ]
            for entities in await batcher.tag(model.tagger, texts)
        ]
        return Reply(rows[0] if isinstance(request.inputs, str) else rows)

    @router.get("/info")
    async def info() -> Reply:
        """The model's types, version and history, as evertag info --json prints them."""
        return Reply(model.tagger.info())

    @router.get("/health", openapi_extra={"security": []})
    async def health() -> Reply:
        """Needs no key. "stale" is true while the model's folder holds an update that does not load."""
        version = model.tagger.version
        return Reply({"status": "UP", "model_class": "evertag", "model_version": version, "stale": model.stale})

    return router


def _read_texts(request: schemas.TextsRequest, tagger: Tagger) -> list[str]:
    """The request's texts, once it is known to be sound."""
    if (request.text is None) == (request.texts is None):
        raise Refusal(422, 'Give either "text", a string, or "texts", a list of strings.')
    known = dict.fromkeys([*tagger.types, *identifiers.TYPES])
    if not all(name in known for name in request.types or ()):
        raise Refusal(422, f'"types" has one that the model lacks. Choose from: {", ".join(known)}.')
    return request.texts or [] if request.text is None else [request.text]


def _add_identifiers(
    texts: list[str], found: list[list[Entity]], types: set[str], overlaps: bool
) -> list[list[Entity]]:
    pairs = zip(texts, found, strict=True)
    return [add_identifiers(text, entities, types, overlaps=overlaps) for text, entities in pairs]


def label_studio_routes(model: LiveModel, batcher: Batcher, limits: Limits) -> APIRouter:
    router = APIRouter(tags=["Label Studio"], responses=_ERRORS)

    @router.post("/setup")
    async def setup(request: schemas.SetupRequest) -> Reply:
        """Check that a project labels spans of text, and give the model's version."""
        label_studio.read_controls(request.label_config)
        return Reply({"model_version": model.tagger.version})

    @router.post("/predict")
    async def predict(request: schemas.PredictRequest) -> Reply:
        """One prediction for each task, in order, under the project's own names."""
        tagger = model.tagger
        controls = label_studio.read_controls(request.label_config)
        texts = label_studio.task_texts([task.data for task in request.tasks], controls, limits.predict_bytes)
        started = time.monotonic()
        try:
            found = iter(await batcher.tag(tagger, [text for task in texts for text in task.values()]))
        except asyncio.CancelledError:  # Label Studio then tells its user that it has the predictions
            _log.warning(
                "Label Studio stopped waiting after %.0f s, so %s got no prediction. Select fewer at a time, or "
                "start it with a higher ML_TIMEOUT_PREDICT, in seconds.",
                time.monotonic() - started,
                count(len(texts), "task"),
            )
            raise
        by_task = [{key: next(found) for key in task} for task in texts]
        return Reply({"results": [label_studio.prediction(controls, task, tagger.version) for task in by_task]})

    @router.post("/webhook")
    async def webhook() -> Reply:
        """Acknowledge an event. The server never trains: export the annotations and run evertag learn."""
        return Reply({"status": "ignored"})

    return router

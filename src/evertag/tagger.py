"""The Python API. PyTorch is imported only to fine-tune, to distil, to convert a checkpoint, or to run on a GPU."""

import copy
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import tee
from typing import TYPE_CHECKING, Any

from evertag import arguments
from evertag.documents.opening import Reading
from evertag.documents.texts import Paths, Texts
from evertag.errors import EvertagError, explaining_memory, warn
from evertag.evaluation.agreement import Agreement, compare
from evertag.evaluation.scoring import Scores, score
from evertag.files.checksums import short_digest
from evertag.learning.edits import renaming, sharing, undoing
from evertag.learning.options import Options
from evertag.model.model import Model
from evertag.progress import Progress, Workspace, silent
from evertag.redaction.job import Choices, Job
from evertag.redaction.redactor import Redactor, apply_removals
from evertag.redaction.search import Search
from evertag.rescoring.decoding import check_decoding
from evertag.rules import identifiers
from evertag.rules.gathering import gather_rules
from evertag.rules.matching import Overlaps
from evertag.storage import store
from evertag.storage.export import Export, save_export
from evertag.storage.history import changes_since
from evertag.storage.loading import Opening
from evertag.storage.store import Folder
from evertag.tagging.finder import Wanted
from evertag.text.documents import Document, Entity, annotated_types, join_words
from evertag.text.sentences import into_sentences

if TYPE_CHECKING:
    from evertag.methods import Method

STUDENT = "sentence-transformers/all-MiniLM-L6-v2"
MAX_SENTENCES = 20_000


class Entities(list[Entity]):
    """A list that a notebook shows as highlighted text."""

    def __init__(self, document: Document) -> None:
        super().__init__(document.entities)
        self._text = document.text

    def _repr_html_(self) -> str:
        from evertag.evaluation.render import fragment

        return fragment([Document(self._text, tuple(self))])


class ForgettingError(EvertagError):
    """`learn` cost the old types too much. `tagger` is the rejected model, for inspection."""

    def __init__(self, message: str, tagger: "Tagger") -> None:
        super().__init__(message)
        self.tagger = tagger

    def __reduce__(self) -> tuple[Any, ...]:
        return ForgettingError, (str(self), self.tagger)


class Tagger:
    """A named-entity tagger, from `evertag.load`. It never changes: teaching or editing it gives a new one."""

    def __init__(self, model: Model | Export) -> None:
        self._model = model
        self._manifest = model.manifest
        self._predictor = model.predictor()

    def __reduce__(self) -> tuple[Any, ...]:
        return Tagger, (self._model,)

    def __repr__(self) -> str:
        return f"Tagger(types={list(self.types)!r})"

    @property
    def types(self) -> tuple[str, ...]:
        """In the order learned."""
        return self._manifest.types

    @property
    def steps(self) -> list[dict[str, Any]]:
        """The history, as plain JSON values. A step of learning has its `report`."""
        return copy.deepcopy(list(self._manifest.steps))

    @cached_property
    def version(self) -> str:
        """A short string that changes whenever the model does."""
        return short_digest([self._model.fingerprint(), self.types, self._manifest.steps])

    def info(self) -> dict[str, Any]:
        """What `evertag info --json` prints."""
        facts = {name: getattr(self._manifest, name) for name in ("base", "source", "decoding", "check")}
        facts["backend"] = self._model.backend
        facts["exported"] = isinstance(self._model, Export)
        packs = {pack.type: pack.describe() for pack in self._model.packs}
        facts["companion"] = next((pack.companion.name for pack in self._model.packs if pack.companion), None)
        return {"types": list(self.types), "steps": self.steps, "version": self.version, **facts, "packs": packs}

    def tag(
        self,
        text: str,
        *,
        threshold: float = 0.0,
        decoding: str | None = None,
        types: Iterable[str] | None = None,
        overlaps: Overlaps = False,
    ) -> list[Entity]:
        """The entities of one text of any length.

        Args:
            threshold: Leave out entities that score less.
            decoding: How the checkpoint's own types are decoded. It does not apply to packs.
            types: Give only these. They may include built-in identifiers, such as "EMAIL".
            overlaps: Give each pack's own answer, whatever other types claim the same words, so entities may nest.
                "all" also keeps what a rule of the same type would displace.
        """
        if not isinstance(text, str):
            raise EvertagError("tag takes one string. Use tag_documents for many, or tag_words for a list of words.")
        wanted = self._wanted(threshold, decoding, types, overlaps)
        return Entities(next(self._predictor.tag([Document(text)], wanted)))

    def tag_words(
        self,
        words: Sequence[str],
        *,
        threshold: float = 0.0,
        decoding: str | None = None,
        types: Iterable[str] | None = None,
        overlaps: Overlaps = False,
    ) -> list[Entity]:
        """Like `tag`, keeping the words as given. Offsets are into the words joined by one space."""
        if isinstance(words, str):
            raise EvertagError("tag_words takes a list of words. Use tag for a string.")
        text, offsets = join_words(arguments.strings("words", words))
        wanted = self._wanted(threshold, decoding, types, overlaps)
        return Entities(next(self._predictor.tag([Document(text, words=offsets)], wanted)))

    def tag_documents(
        self,
        documents: Iterable[Document | str],
        *,
        threshold: float = 0.0,
        decoding: str | None = None,
        types: Iterable[str] | None = None,
        overlaps: Overlaps = False,
    ) -> Iterator[Document]:
        """Each document with the model's entities in place of its own: lazily, in batches, and in order."""
        return self._predictor.tag(
            arguments.documents("documents", documents), self._wanted(threshold, decoding, types, overlaps)
        )

    def redact(
        self, text: str, *, types: Iterable[str] | None = None, numbered: bool = False, threshold: float = 0.0
    ) -> str:
        """The text with `[TYPE]` for each mention found and each repeat of one, or `[TYPE_1]` if `numbered`.

        Args:
            types: Remove only these. By default all the model's, and the built-in identifiers.
        """
        if not isinstance(text, str):
            raise EvertagError("redact takes one string. Call it for each text.")
        redactor = make_redactor(self, types=types, numbered=numbered, threshold=threshold)
        return apply_removals(text, redactor.find_in_text(text))

    def redact_files(
        self,
        source: Paths,
        out: Folder,
        *,
        report: Folder | None = None,
        types: Iterable[str] | None = None,
        numbered: bool = False,
        threshold: float = 0.0,
        text_columns: Iterable[str] = (),
        drop_unreadable: bool = False,
        keep_pictures: bool = False,
        encoding: str | None = None,
        format: str | None = None,
        overwrite: bool = False,
        progress: Progress = silent,
    ) -> dict[str, int]:
        """Write a redacted copy of each file, in its own format. Gives the number of removals of each type.

        Args:
            source: A file, a folder, or a list of these.
            out: The copy of one file, or the folder for several.
            report: A file for each removal and each near miss, which only its owner may read.
            text_columns: Look for names only in these columns or keys. What is found is still removed everywhere.
            drop_unreadable: Leave out the parts that cannot be read, such as scanned pages and unknown attachments.
            keep_pictures: Keep the pictures that stand among text, whatever they show.

        Raises:
            EvertagError: If a file cannot be made safe. It gets no copy, and the others get theirs.
        """
        redactor = make_redactor(self, types=types, numbered=numbered, threshold=threshold)
        choices = Choices(
            out=arguments.path("out", out),
            report=None if report is None else arguments.path("report", report),
            text_columns=arguments.strings("text_columns", text_columns),
            drop_unreadable=arguments.switch("drop_unreadable", drop_unreadable),
            keep_pictures=arguments.switch("keep_pictures", keep_pictures),
            overwrite=arguments.switch("overwrite", overwrite),
        )
        encoding = arguments.validated("encoding", encoding, str | None, "a name, such as 'cp1251'")
        job = Job(Texts(source, Reading(encoding=encoding, format=format)), choices)
        counts = job.run(redactor, progress)
        job.raise_refusals()
        return dict(counts.removed)

    def _wanted(
        self, threshold: float, decoding: str | None, types: Iterable[str] | None, overlaps: Overlaps
    ) -> Wanted:
        self._manifest.require_types()
        threshold = arguments.number("The threshold", threshold, 1)
        overlaps = "all" if overlaps == "all" else arguments.switch("overlaps", overlaps)
        types = None if types is None else arguments.strings("types", types)
        built_in = [name for name in types or () if name in identifiers.TYPES and name not in self.types]
        if types is not None:
            self._check_types(types)
        chosen = check_decoding(decoding or self._manifest.decoding)
        return Wanted(decoding=chosen, threshold=threshold, types=types, overlaps=overlaps, identifiers=built_in)

    def _check_types(self, types: Sequence[str]) -> None:
        unknown = [name for name in types if name not in self.types and name not in identifiers.TYPES]
        if unknown or not types:
            fact = f"The model has no type {unknown[0]!r}. Its" if unknown else "No type was named. The model's"
            raise EvertagError(
                f"{fact} types are: {', '.join(self.types)}. Built in are: {', '.join(identifiers.TYPES)}."
            )

    def evaluate(
        self,
        documents: Iterable[Document],
        *,
        threshold: float = 0.0,
        decoding: str | None = None,
        overlaps: bool = False,
    ) -> Scores:
        """Scores over the types that the documents are annotated for."""
        gold = list(arguments.documents("documents", documents))
        if not (types := annotated_types(gold)):
            raise EvertagError(
                "The data has no entities to score against. Check that it is annotated, or give --types."
            )
        if unknown := [name for name in types if name not in self.types]:
            warn(f"The model does not know {', '.join(unknown)}, which will score 0. See --types and --rename.")
        return score(gold, self.tag_documents(gold, threshold=threshold, decoding=decoding, overlaps=overlaps))

    def diff(self, new: "Tagger", documents: Iterable[Document | str]) -> Agreement:
        """What changes, sentence by sentence, from this tagger to `new`. A type renamed since goes by its new name."""
        arguments.instance("new", new, Tagger, "a Tagger, from evertag.load")
        names, taught = changes_since(self._manifest, new._manifest)
        gold, before, after = tee(into_sentences(arguments.documents("documents", documents)), 3)
        renamed = (
            replace(document, entities=tuple(replace(e, type=names[e.type]) for e in document.entities))
            for document in self.tag_documents(before)
        )
        return compare(zip(gold, renamed, new.tag_documents(after), strict=True), list(names.values()), taught)

    def learn(
        self,
        documents: Iterable[Document] = (),
        *,
        terms: Mapping[str, Iterable[str] | Folder] | None = None,
        patterns: Mapping[str, Iterable[str] | str] | None = None,
        never: Mapping[str, Iterable[str] | Folder] | None = None,
        dev: Iterable[Document] = (),
        unlabelled: Iterable[Document | str] = (),
        method: "str | Method" = "default",
        companion: Folder | None = None,
        holdout: float | None = None,
        max_drop: float | None = None,
        checkpoints: Folder | None = None,
        progress: Progress = silent,
        **settings: Any,
    ) -> "Tagger":
        """A new tagger that also knows the types that the documents are annotated for, or that rules describe.

        Args:
            terms, never: By type, strings that are always or never that type: a list, or the path of a file. Terms
                may also be a dict, from each term to the clean `name` that its entities carry.
            patterns: By type, one regular expression or a list.
            dev: Annotated text for the report. Without it, the report is on cross-validated or held-out sentences.
            unlabelled: Plain text like that which you will tag. It sets the new types' thresholds, and with it
                `terms` also teach a type's scorer.
            method: By default "packs"; but "span-rescoring" if a setting of fine-tuning is given.
            companion: The second encoder that new packs read: a Hugging Face name, a folder, or "none".
            holdout: The share of sentences to hold out instead; 0 trains on all.
            max_drop: Raise `ForgettingError` if the old types' mean drop is higher, or cannot be measured. A step
                that ruins one old type raises it too, unless this is 100.
            checkpoints: A folder from which the step continues after an interruption.
            settings: `train_layers`, `epochs`, `seed`, the other settings of fine-tuning, and the method's own.
        """
        old = self._editable("learn")
        from evertag.learning.gate import objection
        from evertag.learning.step import take_step

        rules = gather_rules(terms=terms, patterns=patterns, never=never)
        workspace = Workspace(
            checkpoints=None if checkpoints is None else arguments.path("checkpoints", checkpoints), progress=progress
        )
        if companion is not None:
            settings["companion"] = arguments.model_name("companion", companion)
        options = Options(
            method=method, settings=settings, holdout=holdout, max_drop=max_drop, rules=rules, workspace=workspace
        )
        texts = {"documents": documents, "dev": dev, "unlabelled": unlabelled}
        annotated, judged, plain = (list(arguments.documents(name, given)) for name, given in texts.items())
        with explaining_memory():
            tagger = Tagger(take_step(old, annotated, judged, plain, options))
        if message := objection(tagger.steps[-1]["report"], max_drop):
            raise ForgettingError(message, tagger)
        return tagger

    def tune(
        self,
        documents: Iterable[Document],
        *,
        recall: Mapping[str, float] | None = None,
        precision: Mapping[str, float] | None = None,
    ) -> "Tagger":
        """A new tagger with each annotated type's threshold set for the best F1, or for a percentage given by type.

        Its last step's `tuning` says what that costs.
        """
        self._manifest.require_types()
        model = self._editable("be tuned")
        gold = list(arguments.documents("documents", documents))
        from evertag.learning.edits.threshold_step import tune

        return Tagger(tune(model, gold, arguments.by_type("recall", recall), arguments.by_type("precision", precision)))

    def distill(
        self,
        texts: Iterable[Document | str],
        *,
        student: "Folder | Tagger | None" = None,
        max_sentences: int = MAX_SENTENCES,
        epochs: int | None = None,
        seed: int = 0,
        checkpoints: Folder | None = None,
        progress: Progress = silent,
    ) -> "Tagger":
        """A small, fast tagger with this one's types and rules, trained on what this one finds in raw text.

        Its last step has its `agreement` with this tagger on held-out text, and the sentences `per_second` of each.

        Args:
            student: The encoder to train: a folder, a Hugging Face name, or what `load` gave. By default MiniLM.
            max_sentences: Of a longer text, a random sample is used.
            checkpoints: A folder from which it continues after an interruption.
        """
        self._manifest.require_types()
        teacher = self._editable("teach a student")
        documents = arguments.documents("texts", texts)
        from evertag.distilling.distiller import Plan, distil

        workspace = Workspace(
            checkpoints=None if checkpoints is None else arguments.path("checkpoints", checkpoints), progress=progress
        )
        start = STUDENT if student is None else student
        if not isinstance(start, Tagger):
            start = load(start, backend="torch", device=teacher.checkpoint.encoder.engine.device)
        plan = Plan(
            encoder=start._editable("be a student"),
            max_sentences=arguments.whole("max_sentences", max_sentences, least=1),
            epochs=None if epochs is None else arguments.whole("epochs", epochs, least=1),
            seed=arguments.whole("seed", seed, least=0),
            chosen=student is not None,
        )
        with explaining_memory():
            return Tagger(distil(teacher, documents, plan, workspace))

    def rename_types(self, names: Mapping[str, str]) -> "Tagger":
        """A new tagger with types renamed, old name to new. Nothing is trained."""
        self._manifest.require_types()
        changes = arguments.by_type("names", names)
        changes = dict(zip(changes, arguments.strings("the new names", changes.values()), strict=True))
        return Tagger(renaming.rename(self._editable("be edited"), changes))

    def remove_types(self, types: Iterable[str]) -> "Tagger":
        """A new tagger without those types. Their entities fall to the next likeliest type, or to none.

        If one has terms, patterns or never strings, no trace of them is kept, so the step cannot be undone.
        """
        self._manifest.require_types()
        return Tagger(renaming.remove(self._editable("be edited"), arguments.strings("types", types)))

    def undo(self) -> "Tagger":
        """The tagger as it was before its last step. A step that fine-tuned cannot be undone."""
        return Tagger(undoing.undo(self._editable("undo a step")))

    def pack(self, types: Iterable[str], file: Folder, *, overwrite: bool = False) -> None:
        """Write those types' packs to one file, which `add` gives to any model with the same encoder."""
        sharing.write_packs(
            self._manifest,
            self._model.packs,
            arguments.strings("types", types),
            arguments.path("file", file),
            overwrite=arguments.switch("overwrite", overwrite),
        )

    def add(self, sources: Folder | Iterable[Folder], *, companion: Folder | None = None) -> "Tagger":
        """A new tagger that also has the packs in each source: a pack file, or another model's folder.

        If they read a companion that this model lacks, it comes from the source's folder, from `companion` (a folder
        or a Hugging Face name), or else from the hub, by the name in the pack.
        """
        given = [sources] if isinstance(sources, str | os.PathLike) else arguments.several("sources", sources, "paths")
        paths = [arguments.path("A source", one) for one in given]
        return Tagger(
            sharing.add(self._editable("be given packs"), paths, arguments.model_name("companion", companion))
        )

    def save(self, folder: Folder, *, overwrite: bool = False) -> None:
        """Write the model atomically. `overwrite` replaces a model there, and nothing else."""
        self._manifest.require_types()
        with store.reserve(folder, overwrite=overwrite) as destination:
            destination.save(self._editable("be saved").write)

    def export(
        self, folder: Folder, *, int8: bool = False, overwrite: bool = False, texts: Iterable[Document | str] = ()
    ) -> None:
        """Write an ONNX model that `evertag.load` tags with, without PyTorch. It cannot learn: keep the original.

        It is compared with this one, on bundled sentences and the first few hundred of `texts`, and refused if the
        two disagree.
        """
        int8 = arguments.switch("int8", int8)
        sample = arguments.documents("texts", texts)
        save_export(self._editable("be exported"), folder, int8=int8, overwrite=overwrite, texts=sample)

    def _editable(self, purpose: str) -> Model:
        if isinstance(self._model, Export):
            raise EvertagError(f"An export cannot {purpose}. Load the original model.")
        return self._model


def make_redactor(
    tagger: Tagger, *, types: Iterable[str] | None = None, numbered: bool = False, threshold: float = 0.0
) -> Redactor:
    """A run of redaction. The command, the server and the Presidio recogniser all start here, and so agree."""
    search = Search(tagger._predictor, tagger._wanted(threshold, None, types, "all"))
    return Redactor(search, numbered=arguments.switch("numbered", numbered))


def load(
    model: Folder,
    *,
    backend: str | None = None,
    device: str | None = None,
    labels: Sequence[str] | None = None,
    trust_remote_code: bool = False,
    allow_pickle: bool = False,
) -> Tagger:
    """Open a folder or a Hugging Face name: an evertag model, any token classifier, or a bare encoder.

    Args:
        model: A hub name may end in `@REVISION`: a branch, a tag, a commit or `refs/pr/N`.
        backend: "onnx", "onnx-int8" or "torch". By default ONNX Runtime on a CPU and PyTorch on a GPU. A conversion is
            cached.
        device: A PyTorch device. By default CUDA, else MPS, else the CPU.
        labels: The names of the head's rows, for a checkpoint that calls them LABEL_0, LABEL_1 and so on.
        trust_remote_code: Allow a checkpoint's own Python code to run.
        allow_pickle: Read a checkpoint that has only `pytorch_model.bin`, with PyTorch's `weights_only` loader.
    """
    arguments.path("model", model)
    if isinstance(labels, str):
        arguments.refuse("labels", labels, 'a list, as in ["O", "B-PER", "I-PER"]')
    labels = None if labels is None else arguments.strings("labels", labels)
    opening = Opening(
        backend=backend,
        device=device,
        labels=labels,
        trust_remote_code=arguments.switch("trust_remote_code", trust_remote_code),
        allow_pickle=arguments.switch("allow_pickle", allow_pickle),
    )
    with explaining_memory():
        return Tagger(opening.open(model))

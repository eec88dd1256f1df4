"""doccano's download for a project with separate annotators: a file for each member, each listing every text."""

from collections.abc import Sequence

from evertag.annotations.drafts import Draft
from evertag.text.findings import Findings


def are_member_files(files: Sequence[Sequence[Draft]]) -> bool:
    drafts = [draft for file in files for draft in file]
    from_browser = all("id" in draft.extra and (not draft.marks or "graphemes" in draft.units) for draft in drafts)
    return len(files) > 1 and from_browser and all(draft.words is None for draft in drafts)


def merge_members(files: Sequence[Sequence[Draft]], findings: Findings) -> list[Draft]:
    """Each text once. A member with no spans on it has probably not seen it, so the one with the most spans wins."""
    versions: dict[tuple[str, str], list[Draft]] = {}
    for file in files:
        for draft in file:
            versions.setdefault((str(draft.extra["id"]), draft.text), []).append(draft)
    merged = []
    for drafts in versions.values():
        chosen = max(drafts, key=lambda draft: len(draft.marks))
        if other := next((draft for draft in drafts if draft.marks and _spans(draft) != _spans(chosen)), None):
            message = f"differs from {other.place}, on the same text. This one was used: no other has more spans."
            findings.warning("several-annotations", chosen.place, message)
        merged.append(chosen)
    return merged


def _spans(draft: Draft) -> set[tuple[int, int, str]]:
    return {(mark.start, mark.end, mark.type) for mark in draft.marks}

"""Scores and agreement as tables. These take the JSON forms, which is how a model's history holds them."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from evertag.cli.console import out, plain, say, table
from evertag.evaluation.agreement import MIN_VERIFIED
from evertag.text.findings import count


def show_scores(scores: Mapping[str, Any]) -> None:
    intervals = "f1_interval" in scores["micro"]
    rates = ["Precision", "Recall", "F1", "95% interval"] if intervals else ["Precision", "Recall", "F1"]
    shown = table("Type", *rates, "Support")
    rows = [*scores["types"].items(), ("micro average", scores["micro"]), ("macro average", scores["macro"])]
    for number, (name, row) in enumerate(rows):
        known = row["support"] and not row.get("too_few")
        cells = [f"{row[rate]:.1f}" if known else "-" for rate in ("precision", "recall", "f1")]
        if intervals:
            ends = " to ".join(f"{end:.0f}" for end in row.get("f1_interval", ()))
            cells.append("-" if not row["support"] else "too few to say" if row["too_few"] else ends)
        shown.add_row(plain(name), *cells, str(row["support"]), style="bold" if number >= len(rows) - 2 else None)
    out.print(shown)
    if absent := [name for name, row in scores["types"].items() if not row["support"]]:
        say(f"Not scored, with no example in this text: {', '.join(absent)}. Any found still lower the averages.")


def show_agreement(*agreements: Mapping[str, Any], titles: Sequence[str] = ()) -> None:
    for agreement, title in zip_longest(agreements, titles):
        if title:
            say(f"\n{title}")
        shown = table("Old type", "Kept", "Lost", "Retyped", "Taken over", "Newly found", "Drop")
        for name, row in agreement["types"].items():
            counts = (str(row[fate]) for fate in ("kept", "lost", "retyped", "taken_over", "found"))
            shown.add_row(plain(name), *counts, f"{row['drop']:.1f}%" if row["verified"] else "unverified")
        out.print(shown)
        if agreement["drop"] is not None:
            say(f"Mean drop of the verified types: {agreement['drop']:.1f}%.")
        if found := ", ".join(f"{name} {n}" for name, n in agreement["new_entities"].items()):
            say(f"Entities of new types: {found}.")
    if not all(row["verified"] for agreement in agreements for row in agreement["types"].values()):
        say(f"Unverified: the old model found fewer than {MIN_VERIFIED} here, too few to say that the type is fine.")
    say("Agreement is not accuracy: the old model makes mistakes too, and a change may be a correction.")


def _show_expected(expected: Mapping[str, Any], answered_by: str) -> None:
    measure = f"Agreement with {answered_by} to expect" if answered_by else "Expected"
    say(f"\n{measure} on your plain text, whose {count(expected['sentences'], 'sentence')} set the thresholds")
    shown = table("Type", "Found", "Precision", "Recall")
    for name, row in expected["types"].items():
        rates = (f"{row[rate]:.0f}" if row["found"] else "-" for rate in ("precision", "recall"))
        shown.add_row(plain(name), str(row["found"]), *rates)
    out.print(shown)


def show_report(report: Mapping[str, Any]) -> None:
    answered_by = " and ".join(report.get("answered_by", ()))
    sentences = count(report["sentences"], "sentence")
    if report["scores"] and answered_by and report["judged_on"] != "dev":
        say(f"Agreement with {answered_by} on {sentences}, cross-validated")
        show_scores(report["scores"])
        say(
            f"These scores are agreement with {answered_by}, not accuracy: the model repeats its mistakes. The "
            "sentences were also picked for being hard. To measure accuracy, pass --dev or run a check in `teach`."
        )
    elif report["scores"]:
        say(f"Accuracy on {report['judged_on']} ({sentences})")
        show_scores(report["scores"])
    else:
        say(report["note"])
    if report["plain_text"]:
        _show_expected(report["plain_text"], answered_by)
    elif report["scores"] and not answered_by:
        say(
            "These figures hold for text that mentions the types as often as those sentences do. Where they are "
            "rarer, precision is lower. Give packs a sample of such text with --unlabelled, to set thresholds for it."
        )
    on_yours = report["agreement"]
    measured = {}
    for agreement, which in ((on_yours, "not trained on"), (report["ordinary"], "of ordinary text")):
        if agreement and agreement["sentences"]:
            measured[f"Agreement with the previous model on {count(agreement['sentences'], 'sentence')} {which}"] = (
                agreement
            )
    if measured:
        show_agreement(*measured.values(), titles=list(measured))
    if on_yours and not on_yours["sentences"]:
        say(
            f"\nAll the text was trained on, so on it the old types are unverified: {', '.join(on_yours['types'])}. "
            "Compare the two models on other text with `evertag diff OLD NEW FILE`."
        )

// The model's types, and its steps with their reports.

import { byId, count, element, fill, table } from "./dom.js";
import { chip } from "./entities.js";

const hint = (text) => element("p", "hint", text);

export function showModel({ types, steps, base, version, backend }) {
  const history = steps.map((step, i) => {
    const details = element("details", "", element("summary", "", `${i + 1}. ${title(step)}`), contents(step));
    details.open = i === steps.length - 1;
    return details;
  });
  fill(byId("model"), [
    element("div", "", `From ${base}`),
    element("div", "hint", `Version ${version}, on ${backend}`),
    element("div", "row", types.map((type) => chip("span", type))),
    ...(steps.length ? history.reverse() : [hint("evertag has taught this model nothing yet.")]),
  ]);
}

function title({ action, names, removed, types }) {
  if (action === "tune") return "Tuned the thresholds";
  if (action === "distill") return "Distilled into a smaller encoder";
  if (action === "add") return types.length ? `Added ${types.join(", ")}` : "Added corrections";
  if (action === "rename") return `Renamed ${Object.entries(names).map((pair) => pair.join(" to ")).join(", ")}`;
  if (action === "remove") return `Removed ${removed.join(", ")}`;
  return types.length ? `Learned ${types.join(", ")}` : "Learned more of its types";
}

function contents(step) {
  if (step.action !== "learn") return [hint(step.date)];
  const { scores, agreement, judged_on: judgedOn, note } = step.report ?? {};
  const parts = [hint(`${step.date} · ${count(step.sentences, "sentence")} · ${step.method}`)];
  if (scores) parts.push(...accuracy(scores, judgedOn));
  if (agreement?.sentences && Object.keys(agreement.types).length) parts.push(...steadiness(agreement));
  if (note) parts.push(hint(note));
  const examples = Object.entries(step.examples);
  const settings = Object.entries({ ...step.settings, ...step.method_settings }).filter(([, value]) => value !== null);
  const rounded = settings.map(([name, value]) => [name, typeof value === "number" ? +value.toPrecision(10) : value]);
  const tables = [table("", ["Type", "Examples"], examples), table("", ["Setting", "Value"], rounded)];
  return [...parts, element("details", "", element("summary", "", "Examples and settings"), tables)];
}

function accuracy(scores, judgedOn) {
  const rows = Object.entries(scores.types).map(([type, s]) => {
    return [type, ...[s.precision, s.recall, s.f1].map((rate) => (s.support && !s.too_few ? tenths(rate) : "–")), s.support];
  });
  const text = judgedOn.replace("dev", "the text given for scoring (dev)").replace("held-out sentences", "sentences set aside")
    .replace("cross-validated sentences", "its own sentences, each left out in turn");
  return [
    table(`Scores on ${text}`, ["Type", "Precision", "Recall", "F1", "Of"], rows),
    hint("Precision is the share of its finds that were right, recall the share of mentions that it found, and F1 combines them. "
      + "Of is how many mentions there were. With too few, there is no score."),
  ];
}

function steadiness(agreement) {
  const rows = Object.entries(agreement.types).map(([type, fate]) => {
    return [type, fate.kept, fate.lost + fate.retyped, fate.verified ? `${tenths(fate.drop)}%` : "unverified"];
  });
  return [
    table("Agreement with the model before", ["Type", "Kept", "Changed", "Drop"], rows),
    hint("Kept counts the earlier model's finds that this one makes too. Changed counts those that it lost or gave another "
      + "old type, and Drop is their share. Unverified means that there were too few to tell. Agreement is not accuracy."),
  ];
}

const tenths = (number) => number.toFixed(1);

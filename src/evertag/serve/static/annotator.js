// Marking a new type, a line at a time, by pointer or keyboard.

import { Annotations } from "./annotations.js";
import { byId, count, element, fill } from "./dom.js";
import { highlighted } from "./entities.js";
import { splitWords } from "./words.js";

const annotations = new Annotations();
const box = byId("line");
let lines = [];
let at = 0;
let words = []; // each has `start`, `end`, its `node`, and the node of the `gap` before it
let anchor = null; // the selection runs from this word to `focus`, in either direction
let focus = null;

const typeName = () => byId("type").value.trim();
const selected = () => ({ start: words[Math.min(anchor, focus)].start, end: words[Math.max(anchor, focus)].end });
const entityAround = ({ start, end }) => annotations.entities(lines[at]).find((e) => e.start <= start && end <= e.end);

export function setLines(newLines) {
  const current = lines[at];
  lines = newLines;
  go(lines[at] === current ? at : Math.max(lines.indexOf(current), 0));
}

function go(index) {
  at = Math.max(0, Math.min(index, lines.length - 1));
  words = splitWords(lines[at] ?? "");
  anchor = focus = null;
  drawLine();
}

function drawLine() {
  const characters = [...(lines[at] ?? "")];
  const slice = (start, end) => characters.slice(start, end).join("");
  let next = 0;
  const stretch = (start, end) => {
    const nodes = [];
    for (; next < words.length && words[next].end <= end; next++) {
      const word = words[next];
      word.gap = start < word.start ? element("span", "", slice(start, word.start)) : null;
      word.node = element("span", "word", slice(word.start, word.end));
      nodes.push(word.gap, word.node);
      start = word.end;
    }
    return [...nodes, slice(start, end)];
  };
  fill(box, highlighted(characters.length, annotations.entities(lines[at]), stretch));
  const records = annotations.records();
  const marks = records.reduce((sum, record) => sum + record.entities.length, 0);
  byId("tally").textContent = marks ? `${count(marks, "mark")} in ${count(records.length, "line")}` : "Nothing marked yet";
  byId("download").disabled = !marks;
  drawControls();
}

function drawControls() {
  const range = focus === null ? null : selected();
  for (const { start, end, node, gap } of words) {
    const isChosen = range !== null && range.start <= start && end <= range.end;
    node.classList.toggle("chosen", isChosen);
    gap?.classList.toggle("chosen", isChosen && start > range.start);
  }
  const entity = range && entityAround(range);
  const quoted = range && `“${[...lines[at]].slice(range.start, range.end).join("")}”`;
  const advice = words.length ? "Click a word or drag across several. Click a neighbour to add it." : "";
  say(entity ? `“${entity.text}” is marked as ${entity.type}.` : range ? `Selected ${quoted}.` : advice);
  byId("mark").textContent = entity ? "Unmark" : "Mark";
  byId("mark").disabled = !range;
  byId("previous").disabled = at === 0;
  byId("skip").disabled = at >= lines.length - 1;
  byId("next").disabled = !lines.length;
  const done = annotations.isDone(lines[at], typeName()) ? " · done" : "";
  byId("position").textContent = lines.length ? `Line ${at + 1} of ${lines.length}${done}` : "";
}

function say(message) {
  byId("selection").textContent = message;
}

function select(from, to) {
  [anchor, focus] = [from, to];
  drawControls();
}

function hasTypeName() {
  if (typeName() && typeName() !== "O") return true;
  say(typeName() ? "O stands for no entity. Give the type another name." : "Name the type first.");
  byId("type").focus();
  return false;
}

function toggleMark() {
  if (focus === null) return;
  const range = selected();
  if (entityAround(range)) annotations.unmark(lines[at], range);
  else if (hasTypeName()) annotations.mark(lines[at], range, typeName());
  else return;
  anchor = focus = Math.max(anchor, focus);
  drawLine();
  box.focus();
}

function turn(by) {
  go(at + by);
  box.focus();
}

function finish() {
  if (!lines.length || !hasTypeName()) return;
  annotations.finish(lines[at], typeName());
  const wasLast = at === lines.length - 1;
  turn(1);
  if (wasLast) say("That was the last line.");
}

function move(by, extend) {
  if (!words.length) return;
  const to = Math.max(0, Math.min((focus ?? (by > 0 ? -1 : words.length)) + by, words.length - 1));
  select(extend ? (anchor ?? to) : to, to);
  words[to].node.scrollIntoView({ block: "nearest" });
}

// The browser's own selection, by dragging or a long press, widened to the words that it touches.
function adoptSelection() {
  const selection = getSelection();
  if (selection.isCollapsed || !box.contains(selection.anchorNode)) return false;
  const range = selection.getRangeAt(0);
  const touches = ({ node: { firstChild: text } }) =>
    range.intersectsNode(text) &&
    !(range.startContainer === text && range.startOffset === text.length) &&
    !(range.endContainer === text && range.endOffset === 0);
  const first = words.findIndex(touches);
  if (first >= 0) select(first, words.findLastIndex(touches));
  return true;
}

function click(event) {
  if (adoptSelection()) return getSelection().removeAllRanges();
  const target = event.target.closest(".et-type")?.previousSibling ?? event.target;
  const i = words.findIndex(({ node }) => node === target);
  if (i < 0) return select(null, null);
  if (focus === null) return select(i, i);
  if (event.shiftKey) return select(anchor, i);
  // A touch screen has no Shift key, so a neighbour joins the selection unless either is already marked.
  const [first, last] = [Math.min(anchor, focus), Math.max(anchor, focus)];
  const joins = (i === first - 1 || i === last + 1) && !entityAround(selected()) && !entityAround(words[i]);
  select(joins ? (i < first ? last : first) : i, i);
}

function press(event) {
  const right = box.matches(":dir(rtl)") ? -1 : 1;
  const action = {
    arrowright: () => move(right, event.shiftKey),
    arrowleft: () => move(-right, event.shiftKey),
    home: () => move(-Infinity, event.shiftKey),
    end: () => move(Infinity, event.shiftKey),
    escape: () => select(null, null),
    enter: toggleMark,
    n: finish,
    s: () => turn(1),
    b: () => turn(-1),
  }[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  getSelection().removeAllRanges();
  action();
}

function download() {
  const rows = annotations.records().map((record) => `${JSON.stringify(record)}\n`);
  const href = URL.createObjectURL(new Blob(rows, { type: "application/jsonl" }));
  Object.assign(element("a"), { href, download: "annotations.jsonl" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  annotations.unsaved = false;
}

box.addEventListener("click", click);
box.addEventListener("keydown", press);
box.addEventListener("mousedown", () => getSelection().removeAllRanges());
document.addEventListener("selectionchange", adoptSelection);
byId("type").addEventListener("input", drawControls);
byId("type").addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && box.focus());
byId("mark").addEventListener("click", toggleMark);
byId("previous").addEventListener("click", () => turn(-1));
byId("skip").addEventListener("click", () => turn(1));
byId("next").addEventListener("click", finish);
byId("download").addEventListener("click", download);
addEventListener("beforeunload", (event) => annotations.unsaved && annotations.records().length && event.preventDefault());

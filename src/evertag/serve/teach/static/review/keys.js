// Review by keyboard.

import { html } from "../ui.js";
import { choose, markAt, NONE, remove, span, stretch, withRepeats } from "./marks.js";

export function onKey(event, { session, words, characters, box }) {
  const { target, shiftKey, repeat } = event;
  // On some keyboards the top row gives digits only with Shift.
  const key = event.code.match(/^Digit([1-9])$/)?.[1] ?? (event.key.length === 1 ? event.key.toLowerCase() : event.key);
  const commanded = event.ctrlKey || event.metaKey;
  const pressesControl = target.closest("a, button, summary") && ["Enter", " "].includes(key);
  if (target.closest("input, select, textarea") || pressesControl || event.altKey || (commanded && !["z", "y"].includes(key))) return;

  const { draft } = session;
  const { marks, cursor } = draft;
  const forward = box && getComputedStyle(box).direction === "rtl" ? -1 : 1;
  const moveTo = (i) => words[i] && session.edit({ marks, cursor: i });
  const arrow = (step) => {
    if (cursor === null) return moveTo(step > 0 ? 0 : words.length - 1);
    return shiftKey ? session.edit(stretch(words, draft, step)) : moveTo(cursor + step);
  };
  const nextMark = () => {
    const mark = marks[(marks.indexOf(markAt(words, marks, cursor)) + 1) % marks.length];
    if (mark) moveTo(words.findLastIndex(([start]) => start < mark[1]));
  };
  const unmark = () => session.edit(remove(words, draft));
  const moves = { ArrowRight: () => arrow(forward), ArrowLeft: () => arrow(-forward), Home: () => moveTo(0), End: () => moveTo(words.length - 1) };
  const once = {
    Enter: () => session.accept(),
    " ": () => (markAt(words, marks, cursor) ? unmark() : cursor !== null && session.edit(span(words, draft, cursor, cursor))),
    Backspace: unmark,
    Delete: unmark,
    Escape: () => session.edit({ marks, cursor: null }),
    m: nextMark,
    r: () => session.edit(withRepeats(words, characters, draft)),
    x: () => session.edit(NONE),
    s: () => session.skip(),
    b: () => session.back(),
    z: () => (shiftKey ? session.redo() : session.undo()),
    y: () => session.redo(),
  };
  session.card?.types.slice(0, 9).forEach((type, i) => (once[i + 1] = () => session.edit(choose(words, draft, type))));
  if (!moves[key] && !once[key]) return;
  event.preventDefault();
  box?.focus({ preventScroll: true });
  box?.toggleAttribute("data-keyed", true); // shows where in a mark the cursor is
  if (moves[key]) moves[key]();
  else if (!repeat) once[key](); // a key that is held down must not answer sentence after sentence
}

const HELP = [[["←", "→"], "move"], [["Space"], "mark or unmark"], [["Shift", "→"], "resize"], [["M"], "next mark"], [["R"], "mark repeats"],
  [["X"], "unmark all"]];

export const Keys = ({ nTypes }) => html`<p id="keys" class="keys">
  ${[...(nTypes > 1 ? [[[`1–${Math.min(nTypes, 9)}`], "type"]] : []), ...HELP].map(([keys, action]) => html`<span>${keys.map((key) => html`<kbd>${key}</kbd>`)} ${action}</span>`)}
</p>`;

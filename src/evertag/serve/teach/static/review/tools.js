// What stands between the sentence and the buttons: the selected mark's tools, and the types to choose from.

import { colourOf } from "../store.js";
import { count, html } from "../ui.js";
import { same } from "./drafts.js";
import { choose, hidden, markAt, NONE, remove, repeats, resize, withRepeats } from "./marks.js";

const quoted = (characters, marks, withTypes) => html`<bdi>${marks.map(([start, end, type]) =>
  `“${characters.slice(start, end).join("")}”${withTypes ? ` as ${type}` : ""}`).join(", ")}</bdi>`;

export function TypeBar({ session, words, edit }) {
  const { card, draft } = session;
  const chosen = markAt(words, draft.marks, draft.cursor)?.[2] ?? draft.type;
  return html`<div class="row" id="types" role="toolbar" aria-label="Type of the mark">${card.types.map((type, i) => html`
    <button class="typed" style=${colourOf(type)} aria-pressed=${type === chosen} aria-keyshortcuts=${i < 9 ? i + 1 : null}
      onClick=${() => edit(choose(words, draft, type))}>${i < 9 && html`<kbd aria-hidden="true">${i + 1}</kbd>`}<bdi>${type}</bdi></button>`)}
  </div>`;
}

// What cannot be seen in the sentence itself: a mark inside another, and where the model differs from a language model.
export function Remarks({ session: { card, draft }, words, characters, edit }) {
  const inner = hidden(words, draft.marks);
  const guessed = card.guesses.map(({ start, end, type }) => [start, end, type]);
  const disagrees = Object.keys(card.by).length > 0 && !same(guessed, card.marks);
  return html`
    ${inner.length > 0 && html`<p class="remark">Also marked: ${quoted(characters, inner, true)}.</p>`}
    ${disagrees && html`<p class="remark" id="dispute">
      Your model would mark ${guessed.length ? quoted(characters, guessed, card.types.length > 1) : "nothing"}.
      <button class="quiet" disabled=${same(guessed, draft.marks)} onClick=${() => edit({ marks: guessed, cursor: null })}>Use that</button>
    </p>`}`;
}

export function Tools({ session: { draft }, words, characters, edit }) {
  const selected = markAt(words, draft.marks, draft.cursor);
  const tool = (label, next, name) => html`<button disabled=${!next} aria-label=${name} title=${name} onClick=${() => edit(next)}>${label}</button>`;
  const more = repeats(words, characters, draft).length;
  return html`<div class="tools">
    <small role="status" id="selection">${draft.absorbed?.length
      ? html`That replaced ${quoted(characters, draft.absorbed)}. Undo brings it back.`
      : selected ? html`Selected: ${quoted(characters, [selected])}`
      : html`Pick a word to mark it, and its neighbour to add that. Pick a mark to change it.${
          draft.cursor !== null && html`<span class="unseen"> At ${quoted(characters, [words[draft.cursor]])}</span>`}`}</small>
    ${selected && html`<div class="row">
      <span class="stepper">${tool("+", resize(words, draft, 0, -1), "Add a word at the start")}<small>start</small>${
        tool("−", resize(words, draft, 0, 1), "Drop the first word")}</span>
      <span class="stepper">${tool("−", resize(words, draft, 1, -1), "Drop the last word")}<small>end</small>${
        tool("+", resize(words, draft, 1, 1), "Add a word at the end")}</span>
      ${tool("Unmark", remove(words, draft))}
      ${more > 0 && tool(`Mark ${count(more, "repeat")}`, withRepeats(words, characters, draft))}
    </div>`}
    ${!selected && draft.marks.length > 1 && tool("Unmark all", NONE)}
  </div>`;
}

// The Review screen: one sentence, and one question about it.

import { link } from "../store.js";
import { count, html, useLayoutEffect, useRef } from "../ui.js";
import { Keys, onKey } from "./keys.js";
import { markAt, NONE, remove, repeats, resize, withRepeats, wordsOf } from "./marks.js";
import { Sentence } from "./sentence.js";
import { sessionOf } from "./session.js";

const WHY = { term: "Has one of your examples", doubt: "The model is unsure", random: "Picked at random", skipped: "You skipped this before" };

export function Review({ status, topic }) {
  const session = sessionOf(topic.name);
  const { card, draft, busy, ready } = session;
  const box = useRef();
  const characters = [...(card?.text ?? "")];
  const words = card ? wordsOf({ words: card.words, marks: [...card.marks, ...draft.marks] }) : [];
  useLayoutEffect(() => session.resume(), [session]);
  useLayoutEffect(() => box.current?.focus({ preventScroll: true }), [card]);
  useLayoutEffect(() => {
    const listener = (event) => onKey(event, { session, words, characters, box: box.current });
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });

  // The second click of a double click would fall on the next sentence.
  const button = (label, key, enabled, action, kind = "") => html`<button class=${kind} aria-disabled=${!enabled} aria-keyshortcuts=${key}
    onClick=${({ detail }) => (detail < 2 && action(), box.current?.focus({ preventScroll: true }))}>${label}<kbd aria-hidden="true">${key}</kbd></button>`;
  const open = Boolean(card) && ready && !busy;
  const why = card?.answered ? "You have answered this" : card?.why === "check" && topic.check
    ? `Check: ${Math.min(topic.check.answered + 1, topic.check.size)} of ${topic.check.size}` : WHY[card?.why];
  return html`<article id="review">
    ${card ? html`
      <div class="row spread"><h2>Is every <bdi class="name">${topic.name}</bdi> marked?</h2><small id="why">${why}</small></div>
      <div class="passage">
        ${card.before && html`<p class="context" dir="auto">${card.before}</p>`}
        <${Sentence} card=${card} words=${words} characters=${characters} draft=${draft} box=${box} onEdit=${(next) => session.edit(next)} />
        ${card.after && html`<p class="context" dir="auto">${card.after}</p>`}
      </div>` : html`<${Nothing} session=${session} status=${status} />`}
    <div class="controls">
      ${card && html`<${Tools} session=${session} words=${words} characters=${characters} box=${box} />`}
      <div class="actions">
        ${button("Back", "B", !busy && session.kept.visited.length > 0, () => session.back())}
        ${button("Undo", "Z", !busy && session.edits.length + session.done.length > 0, () => session.undo())}
        ${button("Skip", "S", open, () => session.skip())}
        ${button(card && draft.marks.length ? `Confirm ${count(draft.marks.length, "mention")}` : "Confirm: none here", "Enter", open, () => session.accept(), "primary")}
      </div>
    </div>
  </article>
  <${Tally} topic=${topic} />
  <${Keys} />`;
}

function Nothing({ session, status }) {
  if (session.busy) return html`<div class="passage empty" aria-busy="true"></div>`;
  if (session.card === undefined) return html`<div class="passage empty"><button onClick=${() => session.resume()}>Try again</button></div>`;
  return html`<div class="passage empty">
    <p>${status.sentences ? "You have answered every sentence." : "There is no text yet."}</p><a href=${link("Start", session.type)}>Add text</a>
  </div>`;
}

function Tools({ session, words, characters, box }) {
  const { draft } = session;
  const quoted = (marks) => html`<bdi>${marks.map((mark) => `“${characters.slice(...mark).join("")}”`).join(", ")}</bdi>`;
  const selected = markAt(words, draft.marks, draft.cursor);
  const tool = (label, next, name) => html`<button disabled=${!next} aria-label=${name} title=${name}
    onClick=${() => (session.edit(next), box.current.focus({ preventScroll: true }))}>${label}</button>`;
  const more = repeats(words, characters, draft).length;
  return html`<div class="tools">
    <small role="status" id="selection">${draft.absorbed?.length
      ? html`That replaced ${quoted(draft.absorbed)}. Undo brings it back.`
      : selected ? html`Selected: ${quoted([selected])}`
      : html`Pick a word to mark it, and its neighbour to add that. Pick a mark to resize it, and again to remove it.${
          draft.cursor !== null && html`<span class="unseen"> At ${quoted([words[draft.cursor]])}</span>`}`}</small>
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

const Tally = ({ topic }) => html`<p id="tally">
  <strong>${count(topic.answers, "answer")} saved</strong>
  ${topic.recent > 2 && html`<span>${topic.accepted} of the last ${count(topic.recent, "suggestion")} needed no change</span>`}
  ${topic.check?.size === topic.check?.answered && topic.check && html`<a href=${link("Types", topic.name)}>See the check's result</a>`}
  ${topic.settled && html`<span>More answers have stopped helping much. <a href=${link("Types", topic.name)}>Check it, or save the model</a></span>`}
</p>`;

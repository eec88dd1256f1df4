// The Review screen: one sentence, to be marked for every type at once.

import { colourOf, link } from "../store.js";
import { count, html, number, quote, useLayoutEffect, useRef } from "../ui.js";
import { Keys, onKey } from "./keys.js";
import { wordsOf } from "./marks.js";
import { Sentence } from "./sentence.js";
import { currentSession } from "./session.js";
import { Remarks, Tools, TypeBar } from "./tools.js";

const CONTEXT = 160; // characters of each neighbouring sentence, so that they cannot push the sentence out of view
const WHY = {
  term: (type) => `Has one of your examples${type && ` of ${type}`}`,
  doubt: (type) => `The model is unsure${type && ` about ${type}`}`,
  description: (type) => `Close to your description${type && ` of ${type}`}`,
  random: () => "Picked at random",
  skipped: () => "You skipped this before",
};

export function Review({ status, type, topics }) {
  const session = currentSession();
  const { card, draft, busy, ready, kept } = session;
  const box = useRef();
  const characters = [...(card?.text ?? "")];
  const words = card ? wordsOf({ words: card.words, marks: [...card.marks, ...draft.marks] }) : [];
  const focus = () => box.current?.focus({ preventScroll: true });
  useLayoutEffect(() => session.resume(type), [session]);
  useLayoutEffect(() => session.catchUp(), [status]);
  useLayoutEffect(() => (focus(), scrollTo(0, 0), undefined), [card?.text]);
  useLayoutEffect(() => {
    const listener = (event) => onKey(event, { session, words, characters, box: box.current });
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });

  // The second click of a double click would fall on the next sentence.
  const button = (label, key, enabled, action, { kind = "", title } = {}) => html`<button class=${kind} title=${title}
    aria-disabled=${!enabled || busy} aria-keyshortcuts=${key}
    onClick=${({ detail }) => (detail < 2 && action(), focus())}>${label}<kbd aria-hidden="true">${key}</kbd></button>`;
  const travel = (label, key, edits, steps, action) => button(label, key, edits.length + steps.length > 0, action, {
    title: edits.length ? `${label} an edit here` : steps.length ? `${label}: ${quote(steps.at(-1).text)}` : null,
  });
  const open = Boolean(card) && ready;
  const confirm = !card ? "Confirm" : draft.marks.length ? `Confirm ${count(draft.marks.length, "mention")}` : "Confirm: none here";
  const editing = { session, words, characters, edit: (next) => (session.edit(next), focus()) };
  return html`<article id="review">
    ${card ? html`
      <div class="row spread">
        <h2>Is every ${card.types.length > 1 ? "mention" : html`<bdi class="name typed" style=${colourOf(card.types[0])}>${card.types[0]}</bdi>`} marked?</h2>
        <small id="why">${explain(card, status)}</small>
      </div>
      <div class="passage">
        ${card.before && html`<p class="context" dir="auto">${tail(card.before)}</p>`}
        <${Sentence} card=${card} words=${words} characters=${characters} draft=${draft} box=${box} onEdit=${(next) => session.edit(next)} />
        ${card.after && html`<p class="context" dir="auto">${head(card.after)}</p>`}
        <${Remarks} ...${editing} />
      </div>` : html`<${Nothing} session=${session} status=${status} type=${type} />`}
    <div class="controls">
      ${card?.types.length > 1 && html`<${TypeBar} ...${editing} />`}
      ${card && html`<${Tools} ...${editing} />`}
      <div class="actions">
        ${button("Back", "B", kept.behind.length > 0, () => session.back())}
        ${travel("Undo", "Z", session.edits, kept.done, () => session.undo())}
        ${travel("Redo", "Y", session.undoneEdits, kept.undone, () => session.redo())}
        ${button("Skip", "S", open, () => session.skip(), { kind: "skip" })}
        ${button(confirm, "Enter", open, () => session.accept(), { kind: "primary" })}
      </div>
    </div>
  </article>
  <${Unconfirmed} session=${session} />
  <${Tally} status=${status} type=${type} topics=${topics} checked=${kept.checked} />
  <${Keys} nTypes=${topics.length} />`;
}

const head = (text) => ([...text].length > CONTEXT ? `${[...text].slice(0, CONTEXT).join("")}…` : text);
const tail = (text) => ([...text].length > CONTEXT ? `…${[...text].slice(-CONTEXT).join("")}` : text);

function explain(card, status) {
  const [model] = Object.values(card.by);
  if (card.answered && !model) return "You have answered this";
  const about = card.types.length > 1 ? (card.about ?? "") : "";
  const check = card.why === "check" && status.types.find(({ name }) => name === card.about)?.check;
  if (check) return `Check${about && ` of ${about}`}: ${Math.min(check.answered + 1, check.size)} of ${check.size}`;
  if (model) return `Answered by ${model}${card.why === "disputed" ? ", and your model disagrees" : ""}`;
  return WHY[card.why]?.(about);
}

function Nothing({ session, status, type }) {
  if (session.card === undefined) return html`<div class="passage empty">
    <p aria-busy="true" id="waiting">${session.learning ? "The model is learning your earlier answers, so that it can make suggestions." : ""}</p>
  </div>`;
  return html`<div class="passage empty">
    <p>${status.sentences ? "Every sentence has an answer." : "There is no text yet."}</p><a href=${link("Start", type)}>Add text</a>
  </div>`;
}

const Unconfirmed = ({ session }) => session.unconfirmed.map((draft) => html`<p class="unconfirmed" role="status">
  <span>Your change to <bdi>${quote(draft.text)}</bdi> is not confirmed.</span>
  <button class="quiet" onClick=${() => session.open(draft)}>Go to it</button>
  <button class="quiet" onClick=${() => session.act(() => session.replaceDraft(draft.text, null))}>Discard it</button>
</p>`);

function Tally({ status: { asking, types }, type, topics, checked }) {
  const sum = (name) => topics.reduce((total, topic) => total + topic[name], 0);
  const nAnswered = Math.max(...topics.map(({ answers }) => answers));
  const check = types.find(({ name }) => name === checked)?.check;
  const settled = topics.filter((topic) => topic.settled).map(({ name }) => name);
  return html`<p id="tally">
    <strong>${count(nAnswered, "answer")} saved</strong>
    ${sum("recent") > 2 && html`<span>${sum("accepted")} of the last ${count(sum("recent"), "suggestion")} needed no change</span>`}
    ${sum("disputed") > 0 && html`<span>${number(sum("disputed"))} disputed</span>`}
    ${asking?.running && html`<a href=${link("Types", type)}>${asking.model} is answering too</a>`}
    ${check && check.size === check.answered && html`<a href=${link("Types", type, checked)}>See the check's result</a>`}
    ${settled.length > 0 && html`<span>More answers have stopped helping${topics.length > 1 ? ` ${settled.join(", ")}` : ""} much.${" "}
      <a href=${link("Types", type, settled[0])}>Check it, or save the model</a></span>`}
  </p>`;
}

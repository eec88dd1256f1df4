// What the lists share.

import { attempt, call } from "../api.js";
import { download } from "../files.js";
import { openInReview } from "../review/session.js";
import { colourOf, state, tell } from "../store.js";
import { html, number, submitted, useBusy, useState } from "../ui.js";

export function usePaging(size) {
  const [limit, setLimit] = useState(size);
  const more = (reply) => reply?.total > reply?.rows.length &&
    html`<button class="more" onClick=${() => setLimit(limit + size)}>Show more (${number(reply.total - reply.rows.length)} left)</button>`;
  return [limit, more];
}

export const Search = ({ label, query, onQuery }) =>
  html`<input type="search" dir="auto" aria-label=${label} placeholder=${label} value=${query} onInput=${({ target }) => onQuery(target.value)} />`;

// Each of `choices` has a `label`, the `file` that it makes, and the `request` for it.
export function Download({ route, choices, disabled, hint }) {
  const [busy, run] = useBusy();
  const save = ({ choice }) => run(() => attempt(async () => {
    const { data, warnings } = await call(route, choices[choice].request);
    download(choices[choice].file, data);
    if (warnings.length) tell(`${choices[choice].file} was downloaded.`, { warnings });
  }));
  return html`<form class="download" title=${hint} onSubmit=${submitted(save)}>
    <select name="choice" aria-label="What to download">${choices.map(({ label }, i) => html`<option value=${i}>${label}</option>`)}</select>
    <button aria-busy=${busy} disabled=${disabled}>Download</button>
  </form>`;
}

// Offsets count code points. A mark inside another is left out, and one of a type that is not being taught is faint.
export function Marked({ text, marks, labelled }) {
  const characters = [...text];
  const parts = [];
  let position = 0;
  for (const [start, end, type] of marks) {
    if (start < position) continue;
    const isTaught = state.status.types.some(({ name }) => name === type);
    parts.push(characters.slice(position, start).join(""), html`<mark class=${isTaught ? "" : "faint"} style=${colourOf(type)}
      data-type=${labelled ? type : null}>${characters.slice(start, end).join("")}</mark>`);
    position = end;
  }
  return html`<span class="text" dir="auto">${parts}${characters.slice(position).join("")}</span>`;
}

export const SentenceRow = ({ text, marks, labelled, badge, verb, children }) => html`<li class="line">
  <span class="entry"><${Marked} text=${text} marks=${marks} labelled=${labelled} />${badge}</span>
  <span class="row"><button class="quiet" onClick=${() => openInReview(text)}>${verb}</button>${children}</span>
</li>`;

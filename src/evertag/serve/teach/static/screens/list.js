// What the two lists share.

import { openInReview } from "../review/session.js";
import { html, Marked, number, useState } from "../ui.js";

export function usePaging(size) {
  const [limit, setLimit] = useState(size);
  const more = (reply) => reply?.total > reply?.rows.length &&
    html`<button class="more" onClick=${() => setLimit(limit + size)}>Show more (${number(reply.total - reply.rows.length)} left)</button>`;
  return [limit, more];
}

export const Search = ({ label, onQuery }) =>
  html`<input type="search" dir="auto" aria-label=${label} placeholder=${label} onInput=${({ target }) => onQuery(target.value)} />`;

export const SentenceRow = ({ type, text, marks, verb, children }) => html`<li class="line">
  <${Marked} text=${text} marks=${marks} />
  <span class="row"><button class="quiet" onClick=${() => openInReview(type, text)}>${verb}</button>${children}</span>
</li>`;

// A type's mentions in all the text, grouped by their string.

import { attempt, change, useReply } from "../api.js";
import { count, html, number, useState } from "../ui.js";
import { Search, SentenceRow, usePaging } from "./list.js";

export function Found({ status, topic }) {
  const type = topic.name;
  const [query, setQuery] = useState("");
  const [limit, more] = usePaging(50);
  const version = JSON.stringify([status.surveyed, topic]);
  const reply = useReply("found", { type, query, limit }, version);
  const say = (string, verdict) => attempt(() => change("rule", { type, string, verdict }));
  const reading = !topic.fitted || status.surveyed < status.sentences;
  const typed = query.trim();
  return html`<article>
    <div class="row spread">
      <h2>${reply ? `${count(reply.mentions, "mention")}, ${number(reply.total)} different` : "Mentions"}</h2>
      <small aria-busy=${reading} id="reading">${reading
        ? `Reading again: ${number(status.surveyed)} of ${count(status.sentences, "sentence")}`
        : `In all ${count(status.sentences, "sentence")}`}</small>
    </div>
    <${Search} label="Search what was found" onQuery=${setQuery} />
    <${Rules} topic=${topic} say=${say} />
    <ul class="list" id="found">
      ${reply?.rows.map((row) => html`<${Group} key=${row.string} ...${row} topic=${topic} say=${say} version=${version} />`)}
      ${reply && typed && !reply.rows.some(({ string }) => string === typed) &&
        html`<li class="line"><span><bdi>“${typed}”</bdi> itself was not found</span><${Verdicts} string=${typed} topic=${topic} say=${say} /></li>`}
    </ul>
    ${reply?.total === 0 && !typed && !reading && html`<p class="empty">Nothing yet. Answer a few sentences in Review.</p>`}
    ${more(reply)}
  </article>`;
}

const Rules = ({ topic, say }) => ["always", "never"].map((verdict) => topic[verdict].length > 0 && html`
  <p class="row rules" id=${verdict}><small>${verdict === "always" ? "Always" : "Never"}</small>
    ${topic[verdict].map((string) => html`<button class="chip" key=${string} aria-label="Take back: ${verdict} ${string}"
      onClick=${() => say(string, null)}><bdi>${string}</bdi> ✕</button>`)}
  </p>`);

// The second click of a double click would fall on whatever row has moved up.
const Verdicts = ({ string, topic, say }) => html`<span class="row">${[["always", "Always"], ["never", "Never"]].map(([verdict, label]) => {
  const said = topic[verdict].includes(string);
  return html`<button class="quiet" aria-pressed=${said} title="${label} tag this as ${topic.name}"
    onClick=${({ detail }) => detail < 2 && say(string, said ? null : verdict)}>${label}</button>`;
})}</span>`;

function Group({ string, count: n, topic, say, version }) {
  const [open, setOpen] = useState(false);
  return html`<li>
    <div class="line">
      <button class="quiet opener" aria-expanded=${open} onClick=${() => setOpen(!open)}><bdi>${string}</bdi> <small>${number(n)}</small></button>
      <${Verdicts} string=${string} topic=${topic} say=${say} />
    </div>
    ${open && html`<${Sentences} type=${topic.name} string=${string} version=${version} />`}
  </li>`;
}

function Sentences({ type, string, version }) {
  const [limit, more] = usePaging(10);
  const reply = useReply("found-in", { type, query: string, limit }, version);
  return html`<ul class="list inner">${reply?.rows.map((row) => html`<${SentenceRow} key=${row.text} type=${type} ...${row} verb="Review" />`)}</ul>
    ${more(reply)}`;
}

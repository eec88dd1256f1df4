// The mentions in all the text, grouped by their string: the answers where there are any, and the model's finds elsewhere.

import { attempt, change, useReply } from "../api.js";
import { colourOf, link, tell, useKept } from "../store.js";
import { count, html, number, useState } from "../ui.js";
import { Download, Search, SentenceRow, usePaging } from "./list.js";

const TABLES = [
  { label: "Mentions, for Excel", rows: "mentions", format: "xlsx", noun: "mentions" },
  { label: "Mentions, as CSV", rows: "mentions", format: "csv", noun: "mentions" },
  { label: "Sentences, for Excel", rows: "documents", format: "xlsx", noun: "sentences" },
  { label: "Sentences, as CSV", rows: "documents", format: "csv", noun: "sentences" },
];
const VERDICTS = [["always", "Always"], ["never", "Never"]];
const keyOf = ({ type, string }) => JSON.stringify([type, string]);

export function Found({ status, type, topics }) {
  const [query, setQuery] = useKept("search of Found", "");
  const [opened, setOpened] = useKept("open in Found", []);
  const [held, hold] = useState([]);
  const [limit, more] = usePaging(50);
  const version = JSON.stringify([status.surveyed, status.sentences, topics]);
  const reply = useReply("found", { type, query, limit }, version);
  const typed = query.trim();
  const rows = reply ? arrange(reply, held, typed, topics) : [];
  const say = (row, verdict) => attempt(async () => {
    hold(rows);
    const takenBack = await change("rule", { type: row.type, string: row.string, verdict });
    if (takenBack.length) tell(takenBack.join(" "));
  });
  const toggle = (key) => {
    hold(rows);
    setOpened(opened.includes(key) ? opened.filter((other) => other !== key) : [...opened, key]);
  };
  const reading = topics.some(({ fitted }) => !fitted) || status.surveyed < status.sentences;
  // A download waits for the latest model to read the text, which is quick only from the cache.
  const isAllRead = status.encoded >= status.sentences || !reading;
  const tables = TABLES.map(({ label, rows, format, noun }) => ({ label, file: `${status.stem}-${noun}.${format}`, request: { type, rows, format } }));
  return html`<article>
    <div class="row spread stacked">
      <h2>${reply ? `${count(reply.mentions, "mention")}, ${number(reply.total)} different` : "Mentions"}</h2>
      <small aria-busy=${reading} id="reading">${reading
        ? `Reading: ${number(status.surveyed)} of ${count(status.sentences, "sentence")}`
        : `In all ${count(status.sentences, "sentence")}`}</small>
    </div>
    <div class="toolbar">
      <${Search} label="Search what was found" query=${query} onQuery=${(next) => (hold([]), setQuery(next))} />
      <${Download} route="table" choices=${tables} disabled=${!isAllRead || !status.sentences}
        hint=${isAllRead ? null : "The table is ready once the model has read all the text."} />
    </div>
    <ul class="list" id="found">${rows.map((row) => html`
      <${Group} key=${keyOf(row)} row=${row} topics=${topics} say=${say} version=${version}
        open=${opened.includes(keyOf(row))} onToggle=${() => toggle(keyOf(row))} />`)}
    </ul>
    ${reply && !rows.length && !reading && html`<p class="empty">Nothing yet. Answer a few sentences in Review.</p>`}
    ${more(reply)}
    <footer><small>You can correct a downloaded table, and import it in <a href=${link("Answers", type)}>Answers</a>.</small></footer>
  </article>
  <${Rules} topics=${topics} say=${say} />`;
}

// Once a row has been touched, the `held` rows keep their places, so that none moves under the pointer.
function arrange(reply, held, typed, topics) {
  const sought = typed ? topics.map(({ name }) => ({ type: name, string: typed, count: 0 })) : [];
  const isComplete = reply.rows.length === reply.total;
  const rows = new Map(held.map((row) => [keyOf(row), isComplete ? { ...row, count: 0 } : row]));
  for (const row of reply.rows) rows.set(keyOf(row), row);
  if (!reply.rows.some(({ string }) => string === typed)) for (const row of sought) rows.set(keyOf(row), row);
  return [...rows.values()];
}

function Group({ row, topics, say, version, open, onToggle }) {
  const topic = topics.find(({ name }) => name === row.type);
  if (!topic) return null;
  return html`<li class=${topic.never.includes(row.string) && !row.count ? "never" : ""}>
    <div class="line">
      <button class="quiet opener" aria-expanded=${open && row.count > 0} disabled=${!row.count} onClick=${onToggle}>
        <bdi>${row.string}</bdi>${" "}
        <span class="facts">${topics.length > 1 && html`<span class="tag typed" style=${colourOf(row.type)}>${row.type}</span> `}
          <small>${row.count ? number(row.count) : "not found"}</small></span>
      </button>
      <span class="row">${VERDICTS.map(([verdict, label]) => {
        const said = topic[verdict].includes(row.string);
        return html`<button class="quiet" aria-pressed=${said} title="${label} tag this as ${row.type}"
          onClick=${({ detail }) => detail < 2 && say(row, said ? null : verdict)}>${label}</button>`;
      })}</span>
    </div>
    ${open && row.count > 0 && html`<${Sentences} type=${row.type} string=${row.string} version=${version} />`}
  </li>`;
}

function Sentences({ type, string, version }) {
  const [limit, more] = usePaging(10);
  const reply = useReply("found-in", { type, query: string, limit }, version);
  return html`<ul class="list inner">${reply?.rows.map((row) => html`<${SentenceRow} key=${row.text} ...${row} verb="Review" />`)}</ul>
    ${more(reply)}`;
}

function Rules({ topics, say }) {
  const lists = topics.flatMap((topic) => VERDICTS.map(([verdict, label]) => ({ type: topic.name, verdict, label, strings: topic[verdict] })));
  const filled = lists.filter(({ strings }) => strings.length);
  return filled.length > 0 && html`<article id="rules"><h2>Your rules</h2>${filled.map(({ type, verdict, label, strings }) => html`
    <p class="row rules"><small>${label} <bdi>${type}</bdi></small>
      ${strings.map((string) => html`<button class="chip" key=${string} aria-label="Take back: ${verdict} ${string}"
        onClick=${({ detail }) => detail < 2 && say({ type, string }, null)}><bdi>${string}</bdi> ✕</button>`)}
    </p>`)}
  </article>`;
}

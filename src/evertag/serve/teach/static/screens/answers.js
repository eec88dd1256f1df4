// What has been answered, and annotation files in and out.

import { attempt, change, nameChange, useReply } from "../api.js";
import { Drop, pack } from "../files.js";
import { tell, useKept } from "../store.js";
import { count, html, quote, useBusy, useRef } from "../ui.js";
import { Download, Search, SentenceRow, usePaging } from "./list.js";

const FORMATS = [["jsonl", "JSONL", "jsonl"], ["conll", "CoNLL", "conll"], ["label-studio", "Label Studio", "json"]];
const undoing = (name) => name && { label: "Undo", run: () => change("undo", { change: name }) };

export function Answers({ status, type, topics }) {
  const [query, setQuery] = useKept("search of Answers", "");
  const [limit, more] = usePaging(30);
  const reply = useReply("answers", { type, query, limit }, JSON.stringify(topics));
  const remove = ({ text, marks, versions }) => attempt(async () => {
    const removal = await change("remove-answer", { text, marks, versions });
    tell(`The answer to ${quote(text)} was deleted.`, { action: undoing(removal.change) });
  });
  const exports = FORMATS.map(([format, label, suffix]) => ({ label: `All, as ${label}`, file: `${status.stem}.${suffix}`, request: { format } }));
  const isDisputed = topics.some(({ disputed }) => disputed);
  return html`<article>
      <div class="row spread">
        <h2>${reply ? count(reply.total, "answered sentence") : "Answered sentences"}</h2>
        <small>${isDisputed ? "Disputed first, then the newest" : "Newest first"}</small>
      </div>
      <div class="toolbar">
        <${Search} label="Search the answers" query=${query} onQuery=${setQuery} />
        <${Download} route="export" choices=${exports} disabled=${status.types.every(({ answers }) => !answers)} />
      </div>
      <ul class="list" id="answers">${reply?.rows.map((row) => html`
        <${SentenceRow} key=${row.text} ...${row} labelled=${topics.length > 1} badge=${html`<${Badge} ...${row} topics=${topics} />`} verb="Change">
          <button class="quiet" onClick=${({ detail }) => detail < 2 && remove(row)}>Delete</button>
        <//>`)}
      </ul>
      ${reply?.total === 0 && html`<p class="empty">${query ? "No answer has that text." : "Sentences appear here as you confirm them in Review."}</p>`}
      ${more(reply)}
    </article>
    <${Import} />`;
}

function Badge({ by, disputed, versions, topics }) {
  const [model] = Object.values(by);
  const unread = topics.map(({ name }) => name).filter((name) => !(name in versions));
  const notes = [model && `By ${model}`, disputed && "Your model disagrees", unread.length && `Not yet read for ${unread.join(", ")}`];
  return notes.some(Boolean) && html`<small class="badge ${disputed ? "disputed" : ""}">${notes.filter(Boolean).join(" · ")}</small>`;
}

export function Import() {
  const [busy, run] = useBusy();
  const replacing = useRef();
  const add = (files) => run(() => attempt(async () => {
    const name = nameChange();
    const { added, warnings } = await change("import", { files: await pack(files), replace: replacing.current.checked, change: name });
    tell(`Imported ${count(added, "new or changed answer")}.`, { warnings, action: undoing(added > 0 && name) });
  }));
  return html`<article id="import">
    <h2>Import annotations, or a corrected table</h2>
    <${Drop} busy=${busy} onFiles=${add}>
      <strong>Drop files here, or choose them</strong><small>A table from Found, JSONL, CoNLL, Label Studio, brat and more</small>
    <//>
    <label class="option"><input type="checkbox" ref=${replacing} /> Where annotations differ from my answers, replace mine</label>
  </article>`;
}

// What has been answered, and annotation files in and out.

import { attempt, call, change, useReply } from "../api.js";
import { download, Drop, pack } from "../files.js";
import { tell } from "../store.js";
import { count, html, submitted, useBusy, useState } from "../ui.js";
import { Search, SentenceRow, usePaging } from "./list.js";

const FORMATS = { jsonl: ["JSONL", "jsonl"], conll: ["CoNLL", "conll"], "label-studio": ["Label Studio pre-annotations", "json"] };

export function Answers({ status, topic }) {
  const type = topic.name;
  const [query, setQuery] = useState("");
  const [limit, more] = usePaging(30);
  const reply = useReply("answers", { type, query, limit }, JSON.stringify(topic));
  const remove = ({ text, marks }) => attempt(async () => {
    await change("remove-answer", { type, text });
    tell("The answer was deleted.", { undo: () => change("answer", { type, text, marks, shown: [], answered: null }) });
  });
  return html`<article>
      <div class="row spread"><h2>${count(topic.answers, "answer")}, with ${count(topic.mentions, "mention")}</h2><small>Newest first</small></div>
      <${Search} label="Search your answers" onQuery=${setQuery} />
      <ul class="list" id="answers">${reply?.rows.map((row) => html`
        <${SentenceRow} key=${row.text} type=${type} ...${row} verb="Change">
          <button class="quiet" onClick=${({ detail }) => detail < 2 && remove(row)}>Delete</button>
        <//>`)}
      </ul>
      ${reply?.total === 0 && html`<p class="empty">${query ? "No answer has that text." : "Sentences appear here as you confirm them in Review."}</p>`}
      ${more(reply)}
    </article>
    <div class="pair"><${Import} /><${Export} status=${status} /></div>`;
}

export function Import() {
  const [busy, run] = useBusy();
  const add = (files) => run(() => attempt(async () => {
    const { added, warnings } = await change("import", { files: await pack(files) });
    tell(`Imported ${count(added, "new answer")}.`, { warnings });
  }));
  return html`<article id="import">
    <h2>Import annotations</h2>
    <${Drop} busy=${busy} onFiles=${add}>
      <strong>Drop files here, or choose them</strong><small>JSONL, CoNLL, Label Studio, brat and more</small>
    <//>
  </article>`;
}

function Export({ status }) {
  const save = ({ format }) => attempt(async () => {
    const { data, warnings } = await call("export", { format });
    download(`${status.stem}.${FORMATS[format][1]}`, data);
    if (warnings.length) tell("The answers were exported.", { warnings });
  });
  return html`<article><h2>Export the answers of all types</h2>
    <form onSubmit=${submitted(save)}>
      <label>Format <select name="format">${Object.entries(FORMATS).map(([value, [name]]) => html`<option value=${value}>${name}</option>`)}</select></label>
      <button disabled=${status.types.every(({ answers }) => !answers)}>Download</button>
    </form>
  </article>`;
}

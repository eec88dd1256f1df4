// The project's text: adding files or pasted lines, and removing them again.

import { attempt, call, change, useReply } from "../api.js";
import { Drop, pack } from "../files.js";
import { tell, useKept } from "../store.js";
import { Confirm, count, Dialog, html, number, submitted, useBusy, useState } from "../ui.js";

const GB = 1e9;
const SOURCES_AT_FIRST = 5;

// The text in the box for pasting, which Start teaching adds too. Each paste becomes a file with a name of its own.
export function usePasted() {
  const [text, setText] = useKept("pasted text", "");
  const add = async () => {
    const taken = (await call("sources")).map(({ name }) => name);
    let n = 1;
    while (taken.includes(`pasted-${n}.txt`)) n++;
    const reply = await change("texts", { files: await pack([new File([text], `pasted-${n}.txt`)]) });
    setText("");
    return reply;
  };
  return { text, setText, add };
}

export function Texts({ status, pasted }) {
  const [busy, run] = useBusy();
  const [questions, setQuestions] = useState([]); // sheets whose text column is in doubt
  const [nChanges, setChanges] = useState(0);
  const report = ({ added, warnings }) => {
    setChanges(nChanges + 1);
    tell(`Added ${count(added, "new sentence")}.`, { warnings });
  };
  const addFiles = (files) => run(() => attempt(async () => {
    const reply = await change("texts", { files: await pack(files) });
    setQuestions(reply.undecided.map(({ file, columns }) => ({ file: files[file], columns })));
    if (reply.undecided.length < files.length) report(reply);
  }));
  const addColumns = (columns) => run(() => attempt(async () => {
    const [{ file }, ...rest] = questions;
    setQuestions(rest);
    const total = { added: 0, warnings: [] };
    for (const column of columns) {
      const { added, warnings } = await change("texts", { files: await pack([file]), column });
      total.added += added;
      total.warnings.push(...warnings);
    }
    if (columns.length) report(total);
  }));
  return html`<article>
    <h2><span class="step">1</span> Add your text</h2>
    <${Drop} busy=${busy} onFiles=${addFiles}>
      <strong>Drop files here, or choose them</strong><small>PDF, Word, HTML, mail, Excel, CSV, JSON or text</small>
    <//>
    <form onSubmit=${submitted(() => run(() => attempt(async () => report(await pasted.add()))))}>
      <label>Or paste it, one document a line
        <textarea rows="3" dir="auto" required value=${pasted.text} onInput=${({ target }) => pasted.setText(target.value)}></textarea>
      </label>
      <button disabled=${busy}>Add text</button>
    </form>
    ${questions.length > 0 && !busy && html`<${Columns} key=${questions.length} ...${questions[0]} onChosen=${addColumns} />`}
    ${status.sentences > 0 && html`<footer><${Progress} ...${status} /><${Sources} version=${`${status.sentences} ${nChanges}`} /></footer>`}
  </article>`;
}

function Columns({ file, columns, onChosen }) {
  const [chosen, setChosen] = useState([]);
  const toggle = (column) => setChosen(columns.filter((other) => chosen.includes(other) !== (other === column)));
  return html`<${Dialog} title="Which columns of ${file.name} hold the text?" onCancel=${() => onChosen([])}
    buttons=${html`<button class="primary" disabled=${!chosen.length} onClick=${() => onChosen(chosen)}>Add</button>`}>
    <fieldset>${columns.map((column) => html`
      <label class="option"><input type="checkbox" checked=${chosen.includes(column)} onChange=${() => toggle(column)} /> <bdi>${column}</bdi></label>`)}
    </fieldset>
  <//>`;
}

const Progress = ({ sentences, encoded, left_out, cache_bytes }) => html`<div id="encoding">
  <strong>${count(sentences, "sentence")}</strong>
  ${encoded + left_out < sentences
    ? html`<small>${number(encoded)} read by the model so far. You need not wait.</small>
        <progress value=${encoded} max=${sentences} aria-label="Sentences read"></progress>`
    : html`<small>${left_out ? `Questions come from ${number(encoded)} of them, drawn at random. Found reads them all.` : "The model has read them all."}</small>`}
  ${cache_bytes >= GB && html`<small>What it notes of them takes about ${number(Math.round(cache_bytes / GB))} GB of disk in all, in a
    cache beside the project. Delete that when you are done.</small>`}
</div>`;

function Sources({ version }) {
  const sources = [...(useReply("sources", undefined, version) ?? [])].reverse();
  const [limit, setLimit] = useState(SOURCES_AT_FIRST);
  const [doomed, setDoomed] = useState(null);
  const [removed, setRemoved] = useState([]);
  const nameOf = ({ name }) => name || "Text from Python";
  const ask = ({ name }) => attempt(async () => setDoomed((await call("sources")).find((source) => source.name === name)));
  const remove = (sure) => {
    setDoomed(null);
    if (sure) attempt(async () => {
      const n = await change("remove-texts", { name: doomed.name });
      setRemoved([doomed.name, version]);
      tell(`Removed ${count(n, "sentence")}.`);
    });
  };
  const listed = sources.filter(({ name }) => name !== removed[0] || version !== removed[1]);
  return html`<ul class="list" id="sources">${listed.slice(0, limit).map((source) => html`<li class="line" key=${source.name}>
      <span><bdi>${nameOf(source)}</bdi> <small>${count(source.sentences, "sentence")}</small></span>
      <button class="quiet" aria-label="Remove ${nameOf(source)}" onClick=${() => ask(source)}>Remove</button>
    </li>`)}</ul>
    ${listed.length > limit && html`<button class="more" onClick=${() => setLimit(10 * limit)}>Show more (${number(listed.length - limit)} left)</button>`}
    ${doomed && html`<${Confirm} title="Remove ${nameOf(doomed)}?" action="Remove the text" onAnswer=${remove}>
      Its sentences leave the project, unless another file has them too.${doomed.answered > 0 &&
        ` The answers to ${count(doomed.answered, "sentence")} go with them, for good.`}<//>`}`;
}

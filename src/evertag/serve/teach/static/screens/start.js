// Adding text, and naming a type.

import { attempt, change } from "../api.js";
import { Drop, pack } from "../files.js";
import { go, tell } from "../store.js";
import { count, html, lines, number, submitted, useBusy, useRef } from "../ui.js";

const GB = 1e9;

export const Start = ({ status }) => html`<div class="pair"><${Texts} status=${status} /><${NewType} status=${status} /></div>`;

function Texts({ status: { sentences, encoded, cache_bytes } }) {
  const [busy, run] = useBusy();
  const column = useRef();
  const add = (files, column, then) => run(() => attempt(async () => {
    const { added, warnings } = await change("texts", { files: await pack(files), column });
    tell(`Added ${count(added, "new sentence")}.`, { warnings });
    then?.();
  }));
  return html`<article>
    <h2><span class="step">1</span> Add your text</h2>
    <${Drop} busy=${busy} onFiles=${(files) => add(files, column.current.value.trim() || null)}>
      <strong>Drop files here, or choose them</strong><small>Plain text, CSV, Excel or JSONL</small>
    <//>
    <details>
      <summary>A sheet with several columns?</summary>
      <label>Name the one with the text, then add the file <input ref=${column} placeholder="Heading, or number from 1" /></label>
    </details>
    <form onSubmit=${submitted(({ text }, form) => add([new File([text], "pasted.txt")], null, () => form.reset()))}>
      <label>Or paste it, one document a line <textarea name="text" rows="3" dir="auto" required></textarea></label>
      <button disabled=${busy}>Add text</button>
    </form>
    ${sentences > 0 && html`<footer id="encoding">
      <strong>${count(sentences, "sentence")}</strong>
      ${encoded < sentences
        ? html`<small>${number(encoded)} read by the model so far. You need not wait.</small>
            <progress value=${encoded} max=${sentences} aria-label="Sentences read"></progress>`
        : html`<small>The model has read them all.</small>`}
      ${cache_bytes >= GB && html`<small>What it notes of them takes about ${number(Math.round(cache_bytes / GB))} GB of disk in all, in a
        cache beside the project. Delete that when you are done.</small>`}
    </footer>`}
  </article>`;
}

export const Seeds = ({ terms = [], patterns = [] }) => html`
  <label>Examples, one a line
    <textarea name="terms" rows="3" dir="auto" placeholder=${"Nova Buds\nDesk Lamp"} defaultValue=${terms.join("\n")}></textarea>
    <small>Three are enough. Choose ones that occur in your text.</small>
  </label>
  <details open=${patterns.length > 0}>
    <summary>Does it follow a pattern?</summary>
    <label>Regular expressions, one a line
      <textarea name="patterns" rows="1" spellcheck=${false} placeholder=${"ORD-\\d{6}"} defaultValue=${patterns.join("\n")}></textarea>
    </label>
  </details>`;

export const tidyName = (name) => name.trim().replace(/\s+/g, " ").normalize();

function NewType({ status }) {
  const [busy, run] = useBusy();
  const add = ({ name, terms, patterns }, form) => run(() => attempt(async () => {
    await change("add-type", { type: name, terms: lines(terms), patterns: lines(patterns) });
    if (status.sentences) return go("Review", tidyName(name));
    form.reset();
    tell(`${name} is ready. Now add some text.`);
  }));
  return html`<article>
    <h2><span class="step">2</span> Name what to find</h2>
    <form onSubmit=${submitted(add)}>
      <label>Name of the type
        <input name="name" placeholder="PRODUCT" required autocomplete="off" autocapitalize="characters" spellcheck=${false} />
        ${status.known_types.length > 0 && html`<small>The model already knows ${status.known_types.join(", ")}, and keeps them.</small>`}
      </label>
      <${Seeds} />
      <button class="primary" disabled=${busy}>Start teaching</button>
    </form>
  </article>`;
}

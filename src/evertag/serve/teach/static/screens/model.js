// Trying the model, and saving it.

import { attempt, call } from "../api.js";
import { tell } from "../store.js";
import { Confirm, html, submitted, useBusy, useState } from "../ui.js";
import { Marked } from "./list.js";

export function Trial() {
  const [text, setText] = useState("");
  const [result, setResult] = useState(null);
  const [busy, run] = useBusy();
  const tag = () => run(() => attempt(async () => setResult({ text, entities: await call("try", { text }) })));
  return html`<article>
    <h2>Try any text</h2>
    <form onSubmit=${submitted(tag)}>
      <textarea aria-label="Text to try" rows="3" dir="auto" required value=${text} onInput=${({ target }) => setText(target.value)}></textarea>
      <button aria-busy=${busy}>Tag</button>
    </form>
    ${result?.text === text && html`<footer id="tried">
      <${Marked} text=${text} marks=${result.entities.map(({ start, end, type }) => [start, end, type])} labelled />
      ${!result.entities.length && html`<small>Nothing was found.</small>`}
    </footer>`}
  </article>`;
}

export function Save({ status }) {
  const [taken, setTaken] = useState(null);
  const [busy, run] = useBusy();
  const save = (name, overwrite) => run(() => attempt(async () => {
    try {
      const { folder, warnings } = await call("save", { name, overwrite });
      tell(`Saved in ${folder}`, { warnings, stays: true });
    } catch (error) {
      if (error.status !== 409) throw error;
      setTaken(name);
    }
  }));
  const types = new Set([...status.known_types, ...status.types.map(({ name }) => name)]);
  return html`<article>
    <h2>Save the model</h2>
    <form onSubmit=${submitted(({ name }) => save(name, false))}>
      <label>Folder, beside the project file
        <input name="name" defaultValue="${status.stem}-model" required autocomplete="off" spellcheck=${false} />
        <small>It will tag ${[...types].join(", ")}, with <code>evertag tag</code> or <code>evertag.load</code>.</small>
      </label>
      <button class="primary" aria-busy=${busy}>Save model</button>
    </form>
    ${taken && html`<${Confirm} title="Replace ${taken}?" action="Replace" onAnswer=${(sure) => (setTaken(null), sure && save(taken, true))}>
      That folder exists. A model in it will be replaced, and any other files kept.<//>`}
  </article>`;
}

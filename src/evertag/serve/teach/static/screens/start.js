// Adding text, and naming a type.

import { attempt, change } from "../api.js";
import { openInReview } from "../review/session.js";
import { go, state, tell } from "../store.js";
import { fields, html, submitted, useBusy, useState } from "../ui.js";
import { countsInWords, Definition, definitionOf, tidyName } from "./definition.js";
import { Texts, usePasted } from "./texts.js";

export function Start({ status }) {
  const pasted = usePasted();
  return html`<div class="pair"><${Texts} status=${status} pasted=${pasted} /><${NewType} status=${status} pasted=${pasted} /></div>`;
}

function NewType({ status, pasted }) {
  const [busy, run] = useBusy();
  const [nAdded, setAdded] = useState(0);
  const add = (typed, { staying }) => run(() => attempt(async () => {
    const warnings = pasted.text.trim() ? (await pasted.add()).warnings : [];
    const counts = await change("add-type", { type: typed.name, ...definitionOf(typed) });
    const hasText = state.status.sentences > 0;
    setAdded(nAdded + 1);
    if (hasText && !staying) {
      if (typed.description?.trim()) go("Types");
      else openInReview(null, null);
    }
    const examples = counts.length ? ` Sentences with each example: ${countsInWords(counts)}.` : "";
    tell(`${tidyName(typed.name)} is ready.${hasText ? examples : " Now add some text."}`, { warnings });
  }));
  const addAndStay = ({ target: { form } }) => form.reportValidity() && add(fields(form), { staying: true });
  const known = [...new Set([...status.known_types, ...status.types.map(({ name }) => name)])];
  return html`<article>
    <h2><span class="step">2</span> Name what to find</h2>
    <form key=${nAdded} onSubmit=${submitted((typed) => add(typed, { staying: false }))}>
      <label>Name of the type
        <input name="name" placeholder="PRODUCT" required autocomplete="off" autocapitalize="characters" spellcheck=${false} />
        ${known.length > 0 && html`<small>The model already knows ${known.join(", ")}, and keeps them.</small>`}
      </label>
      <${Definition} status=${status} />
      <div class="row">
        <button class="primary" disabled=${busy}>Start teaching</button>
        <button type="button" disabled=${busy} onClick=${addAndStay}>Add, and name another</button>
      </div>
    </form>
  </article>`;
}

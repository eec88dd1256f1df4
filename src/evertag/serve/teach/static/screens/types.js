// Each type's progress and settings, and the model that has them all.

import { attempt, call, change } from "../api.js";
import { download } from "../files.js";
import { colourOf, place, tell } from "../store.js";
import { Confirm, count, html, number, submitted, useBusy, useLayoutEffect, useRef, useState } from "../ui.js";
import { Asking } from "./asking.js";
import { Check } from "./check.js";
import { Definition, definitionOf } from "./definition.js";
import { Save, Trial } from "./model.js";
import { Plot } from "./plot.js";

export const Types = ({ status }) => html`
  ${status.asking && html`<${Asking} status=${status} />`}
  ${status.types.map((topic) => html`<${Type} key=${topic.name} status=${status} topic=${topic} />`)}
  <div class="pair"><${Trial} /><${Save} status=${status} /></div>`;

function Type({ status, topic }) {
  const type = topic.name;
  const [mode, setMode] = useState(null);
  const [busy, run] = useBusy();
  const card = useRef();
  useLayoutEffect(() => void (place().focus === type && card.current.scrollIntoView()), []);
  const edit = (fields) => attempt(async () => {
    await change("edit-type", { type, name: fields.name, ...definitionOf(fields) });
    setMode(null);
  });
  const remove = (sure) => {
    setMode(null);
    if (sure) attempt(() => change("remove-type", { type }).then(() => tell(`${type} was deleted.`)));
  };
  const savePack = () => run(() => attempt(async () => download(`${type}.pack`, (await call("pack", { type })).data)));
  return html`<article class="type" ref=${card}>
    <div class="row spread">
      <h2><bdi class="name typed" style=${colourOf(type)}>${type}</bdi> <small>${count(topic.answers, "answer")}${
        topic.by_model > 0 && ` (${number(topic.by_model)} by a language model)`}, ${count(topic.mentions, "mention")}</small></h2>
      <span class="row">
        <button class="quiet" aria-expanded=${mode === "edit"} onClick=${() => setMode(mode ? null : "edit")} title="Its name, and what it is">Edit</button>
        <button class="quiet" aria-busy=${busy} title="This type alone, for evertag add" onClick=${savePack}>Download pack</button>
        <button class="quiet" onClick=${() => setMode("delete")}>Delete</button>
      </span>
    </div>
    ${topic.description && mode !== "edit" && html`<p class="description" dir="auto">${topic.description}</p>`}
    ${mode === "edit" && html`<form class="editor" onSubmit=${submitted(edit)}>
      <label>Name of the type <input name="name" defaultValue=${type} required autocomplete="off" /></label>
      <${Definition} status=${status} topic=${topic} />
      <button class="primary">Save changes</button>
    </form>`}
    ${mode === "delete" && html`<${Confirm} title="Delete ${type}?" action="Delete the type" onAnswer=${remove}>
      Its ${count(topic.answers, "answer")} will go too, for good. The text stays.<//>`}
    <div class="pair">
      <section>
        <h3>Suggestions you accepted unchanged</h3>
        ${topic.curve.length > 1
          ? html`<${Plot} points=${topic.curve} /><small>${topic.accepted} of the last ${topic.recent}. ${topic.settled
              ? "More answers have stopped helping much."
              : "You are shown the hardest sentences, so this is not the model's accuracy."}</small>`
          : html`<p><small>A plot appears after a few answers.</small></p>`}
      </section>
      <${Check} topic=${topic} />
    </div>
  </article>`;
}

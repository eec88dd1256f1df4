// Each type's progress and settings, and the model that has them all.

import { attempt, call, change } from "../api.js";
import { download } from "../files.js";
import { go, tell } from "../store.js";
import { Confirm, count, html, lines, submitted, useBusy, useState } from "../ui.js";
import { Check } from "./check.js";
import { Save, Trial } from "./model.js";
import { Plot } from "./plot.js";
import { Seeds, tidyName } from "./start.js";

export const Types = ({ status }) => html`
  ${status.types.map((topic) => html`<${Type} key=${topic.name} topic=${topic} />`)}
  <div class="pair"><${Trial} status=${status} /><${Save} status=${status} /></div>`;

function Type({ topic }) {
  const type = topic.name;
  const [mode, setMode] = useState(null);
  const [busy, run] = useBusy();
  const edit = ({ name, terms, patterns }) => attempt(async () => {
    await change("edit-type", { type, name, terms: lines(terms), patterns: lines(patterns) });
    setMode(null);
    go("Types", tidyName(name));
  });
  const remove = (sure) => {
    setMode(null);
    if (sure) attempt(() => change("remove-type", { type }).then(() => tell(`${type} was deleted.`)));
  };
  const savePack = () => run(() => attempt(async () => download(`${type}.pack`, (await call("pack", { type })).data)));
  return html`<article class="type">
    <div class="row spread">
      <h2><bdi>${type}</bdi> <small>${count(topic.answers, "answer")}, ${count(topic.mentions, "mention")}</small></h2>
      <span class="row">
        <button class="quiet" aria-expanded=${mode === "edit"} onClick=${() => setMode(mode ? null : "edit")} title="Its name, examples and patterns">Edit</button>
        <button class="quiet" aria-busy=${busy} title="This type alone, for evertag add" onClick=${savePack}>Download pack</button>
        <button class="quiet" onClick=${() => setMode("delete")}>Delete</button>
      </span>
    </div>
    ${mode === "edit" && html`<form class="editor" onSubmit=${submitted(edit)}>
      <label>Name of the type <input name="name" defaultValue=${type} required autocomplete="off" /></label>
      <${Seeds} ...${topic} />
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

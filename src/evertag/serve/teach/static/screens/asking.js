// A language model that answers in the person's place.

import { attempt, call, change } from "../api.js";
import { openInReview } from "../review/session.js";
import { Confirm, count, html, number, submitted, useBusy, useState } from "../ui.js";

const QUESTIONS = 200;

export function Asking({ status: { asking, types, sentences } }) {
  const [plan, setPlan] = useState(null);
  const [busy, run] = useBusy();
  const described = types.filter(({ description }) => description).map(({ name }) => name);
  const nDisputed = types.reduce((total, { disputed }) => total + disputed, 0);
  const prepare = ({ n }) => run(() => attempt(async () => setPlan({ n: Number(n), notice: await call("ask-notice", { n: Number(n) }) })));
  const start = (sure) => {
    setPlan(null);
    if (sure) run(() => attempt(() => change("ask", { n: plan.n })));
  };
  return html`<article id="asking">
    <h2>Let <bdi>${asking.model}</bdi> answer</h2>
    ${asking.running ? html`<${Progress} ...${asking} />` : html`
      <p><small>${described.length
        ? `It is asked about ${described.join(", ")}. Its answers are marked as its own, and never replace yours.`
        : "It needs a description of what to find. Edit a type to give it one."}</small></p>
      <form class="inline" onSubmit=${submitted(prepare)}>
        <label>Sentences to ask about <input name="n" type="number" min="1" required defaultValue=${QUESTIONS} /></label>
        <button class="primary" aria-busy=${busy} disabled=${!described.length || !sentences}>Ask…</button>
      </form>`}
    ${asking.error && html`<p class="trouble" role="alert">${asking.error} The answers so far are kept.</p>`}
    ${(asking.result || nDisputed > 0) && html`<footer class="row spread">
      <span>${asking.result && describeResult(asking.result)}</span>
      ${nDisputed > 0 && html`<button onClick=${() => openInReview(null)}>Review ${number(nDisputed)} that your model disputes</button>`}
    </footer>`}
    ${plan && html`<${Confirm} title="Send your text?" action="Send" kind="primary" onAnswer=${start}>${plan.notice}<//>`}
  </article>`;
}

const Progress = ({ stage = "Starting", done = 0, total, stopping }) => html`<div class="row spread">
    <span role="status">${stage}${total ? `: ${number(done)} of ${number(total)}` : ""}</span>
    <button disabled=${stopping} onClick=${() => attempt(() => change("ask-stop", {}))}>${stopping ? "Stopping…" : "Stop"}</button>
  </div>
  <progress value=${done} max=${total || 1} aria-label=${stage}></progress>`;

function describeResult({ asked, answered }) {
  const unanswered = asked > answered ? ` Its other replies were of no use, and left ${count(asked - answered, "sentence")} unanswered.` : "";
  return `It answered ${count(answered, "sentence")}.${unanswered}`;
}

// A type's check: what a random sample says of its precision and recall.

import { attempt, change } from "../api.js";
import { openInReview } from "../review/session.js";
import { state } from "../store.js";
import { count, html, useBusy } from "../ui.js";

const percent = (value) => `${Math.round(value)}%`;

const Figure = ({ name, meaning, estimate, low, high }) => html`<div class="figure">
  <div><strong>${name} ${percent(estimate)}</strong> <small>likely ${percent(low)} to ${percent(high)}</small></div>
  <div class="range" aria-hidden="true">
    <span style=${{ left: `${low}%`, right: `${100 - high}%` }}></span><i style=${{ left: `${estimate}%` }}></i>
  </div>
  <small>${meaning}</small>
</div>`;

export function Check({ topic: { name: type, check } }) {
  const [busy, run] = useBusy();
  const start = () => run(() => attempt(async () => {
    await change("check", { type });
    if (state.status.types.find(({ name }) => name === type)?.check?.size) openInReview(type, null);
  }));
  const left = check ? check.size - check.answered : 0;
  return html`<section class="check">
    <h3>How good is it?</h3>
    ${!check && html`<p><small>To see what to expect on new text, answer up to 50 sentences drawn at random. They teach the model too.</small></p>`}
    ${check?.precision && html`
      <${Figure} name="Precision" meaning="The share of its finds that are right, judged on ${count(check.finds, 'find')}." ...${check.precision} />
      ${check.recall
        ? html`<${Figure} name="Recall" meaning="The share of all mentions that it finds." ...${check.recall} />`
        : !left && html`<p><small>Recall is unknown: the type is too rare for a small sample to say how much is missed.</small></p>`}
      <p><small>What to expect on new text like yours, from the model as it was after ${count(check.after, "answer")}.
        Each sentence was judged by a model that had not seen its answer. The ranges are 90% intervals.</small></p>`}
    <div class="row">
      ${left > 0 && html`<button class="primary" onClick=${() => openInReview(type, null)}>Go on: ${left} left</button>`}
      <button aria-busy=${busy} onClick=${start}>${busy ? "Testing it on your answers…" : check ? "Start a new check" : "Start a check"}</button>
    </div>
  </section>`;
}

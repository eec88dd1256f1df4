// A type's check: what a random sample says of its precision and recall.

import { attempt, change } from "../api.js";
import { openInReview } from "../review/session.js";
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
    openInReview(type, null);
  }));
  const left = check ? check.size - check.answered : 0;
  return html`<section class="check">
    <h3>How good is it?</h3>
    ${!check && html`<p><small>To find out, answer up to 50 sentences drawn at random. They teach the model too.</small></p>`}
    ${check?.precision && html`
      <${Figure} name="Precision" meaning="The share of its finds that are right: ${check.right} of ${check.finds} in the sample." ...${check.precision} />
      ${check.recall
        ? html`<${Figure} name="Recall" meaning="The share of all mentions that it finds. It missed ${check.missed} in the sample." ...${check.recall} />`
        : html`<p><small>It missed ${count(check.missed, "mention")} in the sample, which is too small to say how many it misses in all.</small></p>`}
      <p><small>For the model as it was after ${count(check.after, "answer")}, on the text that you had not answered.
        New text may be easier. Such a range holds the truth 9 times in 10.</small></p>`}
    <div class="row">
      ${left > 0 && html`<button class="primary" onClick=${() => openInReview(type, null)}>Go on: ${left} left</button>`}
      <button aria-busy=${busy} onClick=${start}>${check ? "Start a new check" : "Start a check"}</button>
    </div>
  </section>`;
}

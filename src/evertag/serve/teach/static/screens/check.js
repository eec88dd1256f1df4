// A type's check: what a random sample says of its precision and recall.

import { attempt, change } from "../api.js";
import { openInReview } from "../review/session.js";
import { link, place, state } from "../store.js";
import { count, html, useBusy } from "../ui.js";

const GOOD = 85; // percent, from which more answers seldom pay
const percent = (value) => `${Math.round(value)}%`;

const Figure = ({ name, meaning, estimate, low, high }) => html`<div class="figure">
  <div><strong>${name} ${percent(estimate)}</strong> <small>likely ${percent(low)} to ${percent(high)}</small></div>
  <div class="range" aria-hidden="true">
    <span style=${{ left: `${low}%`, right: `${100 - high}%` }}></span><i style=${{ left: `${estimate}%` }}></i>
  </div>
  <small>${meaning}</small>
</div>`;

export function Check({ topic: { name: type, check, earlier_checks: earlier } }) {
  const [busy, run] = useBusy();
  const review = () => openInReview(null, place().type ? type : null);
  const start = () => run(() => attempt(async () => {
    await change("check", { type });
    if (state.status.types.find(({ name }) => name === type)?.check?.size) review();
  }));
  const left = check ? check.size - check.answered : 0;
  return html`<section class="check">
    <h3>How good is it?</h3>
    ${!check && html`<p><small>To see what to expect on new text, answer up to 50 sentences drawn at random. They teach the model too.</small></p>`}
    ${check?.precision && html`
      <${Figure} name="Precision" meaning="The share of its finds that are right, judged on ${count(check.finds, 'find')}." ...${check.precision} />`}
    ${check?.recall && html`<${Figure} name="Recall" meaning="The share of all mentions that it finds." ...${check.recall} />`}
    ${(check?.precision || check?.recall) && html`<p><small>What to expect on new text like yours, from the model as it was after${" "}
      ${count(check.after, "answer")}. The ranges are 90% intervals.</small></p>`}
    ${check && !left && html`
      ${check.withheld && html`<p><small>${check.withheld}</small></p>`}
      <p class="advice"><strong>Next:</strong> <${Advice} type=${type} ...${check} /></p>`}
    ${earlier.length > 0 && html`<ul class="earlier">${[...earlier].reverse().map((result) => html`<li><small>${summarise(result)}</small></li>`)}</ul>`}
    <div class="row">
      ${left > 0 && html`<button class="primary" onClick=${review}>Go on: ${left} left</button>`}
      <button aria-busy=${busy} onClick=${start}>${busy ? "Testing it on your answers…" : check ? "Start a new check" : "Start a check"}</button>
    </div>
  </section>`;
}

function Advice({ type, precision, recall }) {
  const found = html`<a href=${link("Found", type)}>Found</a>`;
  if (!precision) return html`look through ${found}, answer more sentences, and check again.`;
  if (precision.estimate < GOOD) return html`say Never to the wrong strings in ${found}, answer more sentences, and check again.`;
  if (recall?.estimate < GOOD) return "add examples of what it misses, answer more sentences, and check again.";
  return "save the model, below.";
}

function summarise({ after, precision, recall, right, finds }) {
  const figures = [precision && `precision ${percent(precision.estimate)}`, recall && `recall ${percent(recall.estimate)}`].filter(Boolean);
  return `Earlier, after ${count(after, "answer")}: ${figures.join(", ") || `${right} of ${count(finds, "find")} right`}`;
}

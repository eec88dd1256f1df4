// The fields that say what a type is: its examples, its description and its patterns.

import { useReply } from "../api.js";
import { html, lines, number, useState } from "../ui.js";

export const tidyName = (name) => name.trim().replace(/\s+/g, " ").normalize();
export const definitionOf = ({ examples, patterns, description }) => ({ examples, patterns: lines(patterns), description });
export const countsInWords = (counts) => counts.map(([term, n]) => (n === null ? term : `${term} (${number(n)})`)).join(", ");

export function Definition({ status, topic }) {
  const [examples, setExamples] = useState(topic?.terms.join("\n") ?? "");
  const counts = useReply("examples", { examples, type: topic?.name }, status.sentences) ?? [];
  const counted = counts.filter(([, n]) => n !== null);
  return html`
    <label>Examples, with commas or one a line
      <textarea name="examples" rows="3" dir="auto" placeholder="Nova Buds, Desk Lamp" value=${examples}
        onInput=${({ target }) => setExamples(target.value)}></textarea>
      <small class="examples" aria-live="polite">${counted.length ? counted.map(([term, n]) => html`
        <span class="example ${n || !status.sentences ? "" : "absent"}"><bdi>${term}</bdi>${status.sentences > 0 && html` <b>${n ? number(n) : "not in your text"}</b>`}</span>`)
        : "Three are enough. Choose ones that occur in your text."}</small>
    </label>
    ${(status.asking || topic?.description) && html`<label>Description, for ${status.asking?.model ?? "a language model"}
      <textarea name="description" rows="2" dir="auto" placeholder="A product that we sell, by its name" defaultValue=${topic?.description ?? ""}></textarea>
    </label>`}
    <details open=${topic?.patterns.length > 0}>
      <summary>Does it follow a pattern?</summary>
      <label>Regular expressions, one a line
        <textarea name="patterns" rows="1" spellcheck=${false} placeholder=${"ORD-\\d{6}"} defaultValue=${topic?.patterns.join("\n") ?? ""}></textarea>
      </label>
    </details>`;
}

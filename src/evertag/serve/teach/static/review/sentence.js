// The sentence under review: its words, which a pointer can mark, and its marks.

import { colourOf } from "../store.js";
import { html, useRef, useState } from "../ui.js";
import { click, markAt, overlap, span } from "./marks.js";

const wordAt = ({ target }) => Number(target.closest("[data-word]")?.dataset.word ?? NaN);

export function Sentence({ card, words, characters, draft, onEdit, box }) {
  const [drag, setDrag] = useState(null);
  const marking = useRef(false);
  const cut = (start, end) => characters.slice(start, end).join("");

  // A finger that moves is scrolling, so only a mouse or a pen drags.
  const press = (event) => {
    box.current.toggleAttribute("data-keyed", false);
    const from = wordAt(event);
    if (event.button || event.pointerType === "touch" || isNaN(from)) return;
    let to = from;
    const listening = new AbortController();
    const stop = () => (listening.abort(), setDrag(null));
    const on = (name, listener) => addEventListener(name, listener, { signal: listening.signal });
    on("pointerover", (moved) => isNaN(wordAt(moved)) || setDrag([from, (to = wordAt(moved))]));
    on("pointerup", () => (stop(), to !== from && onEdit(span(words, draft, from, to))));
    on("pointercancel", stop);
  };
  const clicked = (event) => {
    const i = wordAt(event);
    if (event.detail > 1 && marking.current) return; // a double click on a word means to mark it
    marking.current = !markAt(words, draft.marks, i);
    onEdit(isNaN(i) ? draft : click(words, draft, i));
  };

  const { marks, cursor } = drag ? span(words, draft, ...drag) : draft;
  const word = (i) => {
    const other = card.others.find(({ start, end }) => overlap([start, end], words[i]));
    return html`<span data-word=${i} title=${other?.type} class="word ${other ? "other" : ""} ${i === cursor ? "cursor" : ""}">${cut(...words[i])}</span>`;
  };
  const parts = [];
  for (let i = 0; i < words.length; ) {
    parts.push(cut(words[i - 1]?.[1] ?? 0, words[i][0]));
    const mark = markAt(words, marks, i);
    const inside = [word(i++)];
    for (; mark && markAt(words, marks, i) === mark; i++) inside.push(cut(words[i - 1][1], words[i][0]), word(i));
    parts.push(mark ? html`<mark class=${mark === markAt(words, marks, cursor) ? "selected" : ""} style=${colourOf(mark[2])}
      data-type=${card.types.length > 1 ? mark[2] : null}>${inside}</mark>` : inside);
  }
  return html`<p id="sentence" ref=${box} dir="auto" tabindex="0" role="application" aria-label="Sentence to mark: ${card.text}"
    aria-describedby="keys" onPointerDown=${press} onClick=${clicked}>${parts}</p>`;
}

// Preact, and small pieces that every screen uses. Preact makes text nodes of strings, so none is ever read as HTML.

import htm from "./vendor/htm.module.js";
import { useEffect, useRef, useState } from "./vendor/hooks.module.js";
import { h } from "./vendor/preact.module.js";

export { useEffect, useLayoutEffect, useReducer, useRef, useState } from "./vendor/hooks.module.js";
export { render } from "./vendor/preact.module.js";
export const html = htm.bind(h);

export const number = (n) => n.toLocaleString("en");
export const count = (n, one, many = `${one}s`) => `${number(n)} ${n === 1 ? one : many}`;
export const lines = (text) => text.split(/\r?\n/).filter((line) => line.trim());
export const fields = (form) => Object.fromEntries(new FormData(form));

export function submitted(action) {
  return (event) => {
    event.preventDefault();
    action(fields(event.target), event.target);
  };
}

// Offsets count code points. A mark is [start, end], with a label as its third part if it needs one.
export function Marked({ text, marks }) {
  const characters = [...text];
  const cut = (start, end) => characters.slice(start, end).join("");
  const parts = marks.map(([start, end, label, faint], i) => html`${cut(marks[i - 1]?.[1] ?? 0, start)}<mark
    class=${faint ? "faint" : ""}>${cut(start, end)}${label && html`<small>${label}</small>`}</mark>`);
  return html`<span class="text" dir="auto">${parts}${cut(marks.at(-1)?.[1] ?? 0)}</span>`;
}

export function Confirm({ title, action, onAnswer, children }) {
  const dialog = useRef();
  useEffect(() => dialog.current.showModal(), []);
  return html`<dialog ref=${dialog} onClose=${() => onAnswer(false)} aria-label=${title}><article>
    <h2>${title}</h2>
    <p>${children}</p>
    <div class="row end">
      <button onClick=${() => onAnswer(false)}>Cancel</button>
      <button class="danger" onClick=${() => onAnswer(true)}>${action}</button>
    </div>
  </article></dialog>`;
}

// An action that runs once at a time, however often it is asked for.
export function useBusy() {
  const [busy, setBusy] = useState(false);
  const running = useRef(false);
  const run = async (action) => {
    if (running.current) return;
    setBusy((running.current = true));
    try {
      await action();
    } finally {
      setBusy((running.current = false));
    }
  };
  return [busy, run];
}

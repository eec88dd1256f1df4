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

const LONGEST_QUOTE = 60;

export function quote(text) {
  const characters = [...text.trim().replace(/\s+/g, " ")];
  return `“${characters.slice(0, LONGEST_QUOTE).join("")}${characters.length > LONGEST_QUOTE ? "…" : ""}”`;
}

export function Dialog({ title, onCancel, buttons, children }) {
  const dialog = useRef();
  useEffect(() => dialog.current.showModal(), []);
  return html`<dialog ref=${dialog} onClose=${onCancel} aria-label=${title}><article>
    <h2>${title}</h2>
    ${children}
    <div class="row end"><button onClick=${onCancel}>Cancel</button>${buttons}</div>
  </article></dialog>`;
}

export const Confirm = ({ title, action, kind = "danger", onAnswer, children }) => html`
  <${Dialog} title=${title} onCancel=${() => onAnswer(false)} buttons=${html`<button class=${kind} onClick=${() => onAnswer(true)}>${action}</button>`}>
    <p>${children}</p>
  <//>`;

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

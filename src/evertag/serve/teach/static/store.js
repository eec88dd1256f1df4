// What the whole page shares: the project's status, the messages, and where the person is.

import { useLayoutEffect, useReducer, useState } from "./ui.js";

export const state = { status: null, locked: false, offline: false, notice: null };
const listeners = new Set();

export function update(changes) {
  Object.assign(state, changes);
  for (const listener of listeners) listener();
}

export function useStore() {
  const [, redraw] = useReducer((n) => n + 1, 0);
  useLayoutEffect(() => {
    listeners.add(redraw);
    return () => listeners.delete(redraw);
  }, []);
  return state;
}

// Good news fades. Errors, warnings and an offer of an action stay until they are dismissed or replaced.
export function tell(text, { error = false, warnings = [], action, stays = error || action || warnings.length } = {}) {
  const notice = { text, error, warnings, action, address: location.hash };
  update({ notice });
  if (!stays) setTimeout(() => state.notice === notice && update({ notice: null }), 5000);
}

// With no `type`, a screen is about all of them. `focus` is the type whose card is to be brought into view.
export const link = (screen, type, focus) => `#${new URLSearchParams({ screen, ...(type && { type }), ...(focus && { focus }) })}`;
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const go = (screen, type) => location.assign(link(screen, type));
addEventListener("hashchange", () => update({ notice: state.notice?.address === location.hash ? state.notice : null }));

// Neighbours in this list are far apart on the colour wheel.
const HUES = [45, 205, 130, 330, 265, 15, 175, 80, 295];

export function colourOf(type) {
  const position = state.status.types.findIndex(({ name }) => name === type);
  return { "--hue": HUES[Math.max(position, 0) % HUES.length] };
}

// What one tab keeps through a reload. A browser may refuse, and then only unconfirmed marks are at stake.
export function recall(name) {
  try {
    return JSON.parse(sessionStorage.getItem(name));
  } catch {
    return null;
  }
}

export function remember(name, value) {
  try {
    sessionStorage.setItem(name, JSON.stringify(value));
  } catch {}
}

// As `useState`, but the value is still there when the person comes back to the screen.
export function useKept(name, initial) {
  const [value, setValue] = useState(() => recall(name) ?? initial);
  return [value, (next) => (remember(name, next), setValue(next))];
}

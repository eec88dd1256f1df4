// What the whole page shares: the project's status, the messages, and where the person is.

import { useLayoutEffect, useReducer } from "./ui.js";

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

// Good news fades. Errors, warnings and an offer to undo stay until they are dismissed or replaced.
export function tell(text, { error = false, warnings = [], undo, stays = error || undo || warnings.length } = {}) {
  const notice = { text, error, warnings, undo };
  update({ notice });
  if (!stays) setTimeout(() => state.notice === notice && update({ notice: null }), 5000);
}

export const link = (screen, type) => `#${new URLSearchParams({ screen, ...(type && { type }) })}`;
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
export const go = (screen, type) => location.assign(link(screen, type));
addEventListener("hashchange", () => update({ notice: null }));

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

// Calls to the server.

import { place, recall, remember, state, tell, update } from "./store.js";
import { useEffect, useRef, useState } from "./ui.js";

// How long a route may take, in seconds. The others do work that grows with the project, and show that they are busy.
const PATIENCE = { status: 10, answer: 10, skip: 10, undo: 10, redo: 10, next: 30, show: 30 };

let key = takeKeyFromAddress() ?? recall("key");
let latestStatus = 0;

// A key that the server made comes in the address, where it should not stay to be seen or bookmarked.
function takeKeyFromAddress() {
  const given = place().key;
  if (!given) return null;
  remember("key", given);
  history.replaceState(null, "", location.pathname);
  return given;
}

addEventListener("hashchange", () => {
  if (!place().key) return;
  key = takeKeyFromAddress();
  refresh();
});

// An error without a `status` means that no reply came, and so that the request may or may not have been carried out.
export async function call(route, body) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const request = new AbortController();
  const timer = PATIENCE[route] && setTimeout(() => request.abort(), PATIENCE[route] * 1000);
  let reply;
  let value;
  try {
    reply = await fetch(`api/${route}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal: request.signal });
    value = await (reply.ok ? reply.json() : reply.json().catch(() => null));
  } catch {
    throw new Error("The server did not answer. See that evertag teach is still running.");
  } finally {
    clearTimeout(timer);
  }
  if (reply.status === 401) update({ locked: true });
  if (reply.ok) return value;
  throw Object.assign(new Error(value?.error ?? `The server failed with status ${reply.status}.`), { status: reply.status });
}

export function nameChange() {
  return [...crypto.getRandomValues(new Uint32Array(3))].map((part) => part.toString(36)).join("");
}

export async function refresh() {
  const turn = ++latestStatus;
  try {
    const status = await call("status");
    if (turn === latestStatus) update({ status, locked: false, offline: false });
  } catch (error) {
    update({ offline: !error.status });
  }
}

// Runs an action, and shows its error if it has one.
export async function attempt(action) {
  try {
    if (state.notice?.error) update({ notice: null });
    await action();
  } catch (error) {
    tell(error.message, { error: true });
  }
}

export async function change(route, body) {
  const reply = await call(route, body);
  await refresh();
  return reply;
}

export async function unlock(given) {
  if (!/^[ -~]*$/.test(given)) throw new Error("A key has plain ASCII only. Look for curly quotes or accents in what you pasted.");
  remember("key", (key = given));
  await refresh();
  if (state.locked) throw new Error("That is not this server's API key.");
}

// The reply to a question, asked again when it or `version` changes. One request is out at a time, so that a slow
// answer cannot pile them up, and a reply to an older question is dropped.
export function useReply(route, body, version) {
  const [reply, setReply] = useState(null);
  const question = JSON.stringify([route, body]);
  const asking = useRef({ turn: Promise.resolve() }).current;
  useEffect(() => {
    let wanted = true;
    asking.question = question;
    const current = () => asking.question === question;
    asking.turn = asking.turn.then(() => wanted &&
      call(route, body).then((value) => current() && setReply(value), (error) => wanted && tell(error.message, { error: true })));
    return () => (wanted = false);
  }, [question, version]);
  return reply;
}

// Calls to the server.

import { recall, remember, state, tell, update } from "./store.js";
import { useEffect, useRef, useState } from "./ui.js";

let key = recall("key");
let latestStatus = 0;

export async function call(route, body) {
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const reply = await fetch(`api/${route}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server did not answer, so this was not confirmed. Start evertag teach again, and retry.");
  });
  const value = await reply.json().catch(() => ({}));
  if (reply.status === 401) update({ locked: true });
  if (reply.ok) return value;
  throw Object.assign(new Error(value?.error ?? `The server failed with status ${reply.status}.`), { status: reply.status });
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

// Tagging, and the calls to the server.

import { byId, count, element, fill } from "./dom.js";
import { chip, highlighted } from "./entities.js";
import { showModel } from "./model.js";

const hiddenTypes = new Set();
let apiKey = ""; // kept in memory only
let version = null;
let tagging = null;

async function call(route, body, signal) {
  const headers = { "Content-Type": "application/json", ...(apiKey && { Authorization: `Bearer ${apiKey}` }) };
  const reply = await fetch(route, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
  const value = await reply.json().catch(() => ({}));
  signal?.throwIfAborted();
  byId("key-form").hidden = reply.status !== 401;
  if (reply.status === 401) {
    byId("key").focus();
    throw new Error(apiKey ? "That is not this server's API key." : "");
  }
  if (!reply.ok) throw new Error(value.error ?? `The server answered with status ${reply.status}.`);
  return value;
}

async function reporting(action) {
  let message = "";
  try {
    await action();
  } catch (error) {
    if (error.name === "AbortError") return;
    message = error instanceof TypeError ? `The request failed (${error.message}). Is the server running?` : error.message;
    byId("status").textContent = "";
  }
  Object.assign(byId("error"), { textContent: message, hidden: !message });
}

async function loadModel() {
  const info = await call("info");
  if (info.version !== version) showModel(info);
  version = info.version;
}

function unlock(key) {
  if (!/^[ -~]*$/.test(key)) throw new Error("A key has plain ASCII only. Look for curly quotes or accents in what you pasted.");
  apiKey = key;
  return loadModel();
}

async function tag() {
  tagging?.abort();
  tagging = new AbortController();
  byId("status").textContent = "Tagging…";
  const { signal } = tagging;
  const reply = await call("tag", { texts: byId("text").value.split("\n").filter((line) => line.trim()) }, signal);
  if (reply.model_version !== version) await loadModel();
  signal.throwIfAborted();
  showLegend(reply.documents);
  showDocuments(reply.documents);
}

function showLegend(documents) {
  const counts = new Map();
  const entities = documents.flatMap((record) => record.entities);
  for (const { type } of entities) counts.set(type, (counts.get(type) ?? 0) + 1);
  const buttons = [...counts].map(([type, n]) => {
    const button = chip("button", type, ` ${n}`);
    button.title = "Show or hide this type";
    button.setAttribute("aria-pressed", !hiddenTypes.has(type));
    button.addEventListener("click", () => {
      if (!hiddenTypes.delete(type)) hiddenTypes.add(type);
      button.setAttribute("aria-pressed", !hiddenTypes.has(type));
      showDocuments(documents);
    });
    return button;
  });
  fill(byId("legend"), buttons);
  byId("status").textContent = `${count(entities.length, "entity", "entities")} in ${count(documents.length, "line")}`;
}

function showDocuments(documents) {
  const paragraphs = documents.map(({ text, entities }) => {
    const characters = [...text];
    const shown = entities.filter(({ type }) => !hiddenTypes.has(type));
    const nodes = highlighted(characters.length, shown, (start, end) => characters.slice(start, end).join(""));
    return Object.assign(element("p", "et-text", nodes), { dir: "auto" });
  });
  fill(byId("result"), paragraphs);
}

// Highlights are of the text as it was, and so is a reply that is still on its way.
function forget() {
  tagging?.abort();
  for (const id of ["legend", "result", "status"]) fill(byId(id), []);
}

byId("tag").addEventListener("click", () => reporting(tag));
byId("text").addEventListener("input", forget);
byId("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) reporting(tag);
});
byId("key-form").addEventListener("submit", async (event) => {
  event.preventDefault();
  await reporting(() => unlock(byId("key").value.trim()));
  if (byId("key-form").hidden) byId("text").focus();
});
reporting(loadModel);

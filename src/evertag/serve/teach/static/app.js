// The frame around the screens.

import { attempt, refresh, unlock } from "./api.js";
import { Review } from "./review/review.js";
import { Answers, Import } from "./screens/answers.js";
import { Found } from "./screens/found.js";
import { Start } from "./screens/start.js";
import { Types } from "./screens/types.js";
import { go, link, place, state, update, useStore } from "./store.js";
import { html, render, submitted, useLayoutEffect, useRef } from "./ui.js";

const SCREENS = { Start, Review, Found, Answers, Types };
const POLL_MS = 1500;
const OF_ANY_TYPE = ["Review", "Found", "Answers"];

function App() {
  const { status, locked, offline, notice } = useStore();
  const here = place();
  const types = status?.types ?? [];
  const type = types.some(({ name }) => name === here.type) ? here.type : null;
  const topics = types.filter(({ name }) => !type || name === type);
  const screen = Object.hasOwn(SCREENS, here.screen) ? here.screen : types.length && status.sentences ? "Review" : "Start";
  useLayoutEffect(() => {
    if (status && !here.screen) history.replaceState(null, "", link(screen));
    document.title = status ? `${screen} · ${status.file}` : "evertag teach";
  });
  const Screen = types.length || screen === "Start" ? SCREENS[screen] : NoType;
  const key = OF_ANY_TYPE.includes(screen) ? JSON.stringify([screen, topics.map(({ name }) => name)]) : screen;
  const trouble = offline ? "The server is not answering. Your confirmed answers are safe in the project." : status?.trouble;
  return html`
    <header>
      <h1><img src="static/icon.svg" alt="" width="22" height="22" />${status?.file ?? "evertag"}</h1>
      ${status && !locked && html`
        <nav aria-label="Screens">${Object.keys(SCREENS).map((name) => html`
          <a href=${link(name, type)} aria-current=${name === screen ? "page" : null}>${name}</a>`)}
        </nav>
        ${types.length > 1 && OF_ANY_TYPE.includes(screen) && html`
          <select aria-label="Types to show" value=${type ?? ""} onChange=${(event) => go(screen, event.target.value)}>
            <option value="">All types</option>
            ${types.map(({ name }) => html`<option value=${name}>${name}</option>`)}
          </select>`}`}
    </header>
    <main>
      ${trouble && html`<p class="trouble" role="alert">${trouble}</p>`}
      ${locked ? html`<${Lock} />` : status && html`<${Screen} key=${key} status=${status} type=${type} topics=${topics} />`}
    </main>
    <${Notice} notice=${notice} />`;
}

// The notice takes a strip of its own at the foot of the page, and Review's buttons stand above it.
function Notice({ notice }) {
  const strip = useRef();
  useLayoutEffect(() => document.documentElement.style.setProperty("--notice-height", `${strip.current.offsetHeight}px`), [notice]);
  const close = () => update({ notice: null });
  return html`<div id="notice" ref=${strip} aria-live="polite">${notice && html`<article class=${notice.error ? "error" : ""}>
    <div>${[notice.text, ...notice.warnings].map((line) => html`<p>${line}</p>`)}</div>
    ${notice.action && html`<button onClick=${() => (close(), attempt(notice.action.run))}>${notice.action.label}</button>`}
    <button class="quiet" aria-label="Dismiss" onClick=${close}>✕</button>
  </article>`}</div>`;
}

const NoType = () => html`<article class="empty"><p>There is no type to teach yet.</p><a href=${link("Start")}>Name one</a></article>
  <${Import} />`;

const Lock = () => html`<article><form onSubmit=${submitted(({ key }) => attempt(() => unlock(key.trim())))}>
  <label>This server needs its API key <input name="key" type="password" autocomplete="off" required autofocus /></label>
  <button class="primary">Unlock</button>
</form></article>`;

async function poll() {
  if (!state.locked && !(document.hidden && state.status)) await refresh();
  setTimeout(poll, POLL_MS);
}

document.body.replaceChildren();
render(html`<${App} />`, document.body);
poll();

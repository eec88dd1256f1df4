// The frame around the screens.

import { attempt, refresh, unlock } from "./api.js";
import { Review } from "./review/review.js";
import { Answers, Import } from "./screens/answers.js";
import { Found } from "./screens/found.js";
import { Start } from "./screens/start.js";
import { Types } from "./screens/types.js";
import { go, link, place, state, update, useStore } from "./store.js";
import { html, render, submitted, useLayoutEffect } from "./ui.js";

const SCREENS = { Start, Review, Found, Answers, Types };
const POLL_MS = 1500;

function App() {
  const { status, locked, offline, notice } = useStore();
  const here = place();
  const topic = status?.types.find(({ name }) => name === here.type) ?? status?.types[0];
  const screen = Object.hasOwn(SCREENS, here.screen) ? here.screen : topic && status.sentences ? "Review" : "Start";
  useLayoutEffect(() => {
    if (status && !here.screen) history.replaceState(null, "", link(screen, topic?.name));
    document.title = status ? `${screen} · ${status.file}` : "evertag teach";
  });
  const Screen = topic || screen === "Start" ? SCREENS[screen] : NoType;
  const trouble = offline ? "The server is not answering. Your confirmed answers are safe in the project." : status?.trouble;
  return html`
    <header>
      <h1><img src="static/icon.svg" alt="" width="22" height="22" />${status?.file ?? "evertag"}</h1>
      ${status && !locked && html`
        <nav aria-label="Screens">${Object.keys(SCREENS).map((name) => html`
          <a href=${link(name, topic?.name)} aria-current=${name === screen ? "page" : null}>${name}</a>`)}
        </nav>
        ${topic && html`<select aria-label="Type" value=${topic.name} onChange=${(event) => go(screen, event.target.value)}>
          ${status.types.map(({ name }) => html`<option value=${name}>${name}</option>`)}
        </select>`}`}
    </header>
    <main>
      ${trouble && html`<p class="trouble" role="alert">${trouble}</p>`}
      ${locked ? html`<${Lock} />` : status && html`<${Screen} key=${Screen === Start || topic?.name} status=${status} topic=${topic} />`}
    </main>
    <div id="notice" aria-live="polite">${notice && html`<${Notice} ...${notice} />`}</div>`;
}

function Notice({ text, error, warnings, undo }) {
  const close = () => update({ notice: null });
  return html`<article class=${error ? "error" : ""}>
    <div>${[text, ...warnings].map((line) => html`<p>${line}</p>`)}</div>
    ${undo && html`<button onClick=${() => (close(), attempt(undo))}>Undo</button>`}
    <button class="quiet" aria-label="Dismiss" onClick=${close}>✕</button>
  </article>`;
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

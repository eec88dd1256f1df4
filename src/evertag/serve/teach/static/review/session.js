// One type's review in this tab: the sentence on show, its unconfirmed marks, and the ways back.

import { attempt, call, refresh } from "../api.js";
import { go, recall, remember, state, tell, update } from "../store.js";

const DWELL_MS = 300; // nobody has read a sentence sooner, so such a press was meant for the one before
const KEPT = 200;
const sessions = new Map();
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

export function sessionOf(type) {
  if (!sessions.has(type)) sessions.set(type, new Session(type));
  return sessions.get(type);
}

// With no text, Review goes on to whatever comes next.
export function openInReview(type, text) {
  sessionOf(type).keep({ current: text && { text } });
  go("Review", type);
}

class Session {
  card = undefined; // null when there is nothing left to ask
  draft = { marks: [], cursor: null };
  busy = false;
  ready = false;
  edits = []; // earlier drafts of this sentence
  done = []; // answers and skips, for undoing

  constructor(type) {
    this.type = type;
    this.name = JSON.stringify([state.status.file, type]);
    this.kept = recall(this.name) ?? { current: null, drafts: [], visited: [] };
  }

  keep(changes) {
    remember(this.name, Object.assign(this.kept, changes));
  }

  // One request at a time. If it fails, the sentence and its marks stay as they are.
  async act(action) {
    if (this.busy) return;
    this.busy = true;
    update();
    await attempt(action);
    this.busy = false;
    update();
  }

  present(card, marks) {
    const draft = card && this.kept.drafts.find(({ text, over }) => text === card.text && same(over, card.answered && card.marks));
    Object.assign(this, { card, draft: { marks: marks ?? draft?.marks ?? card?.marks ?? [], cursor: null }, edits: [], ready: false });
    this.keep({ current: card && { text: card.text, why: card.why } });
    clearTimeout(this.timer);
    this.timer = setTimeout(() => ((this.ready = true), update()), DWELL_MS);
  }

  async show({ text, why = "asked" }, marks) {
    this.present({ ...(await call("show", { type: this.type, text })), why }, marks);
  }

  async advance() {
    this.present(await call("next", { type: this.type }));
    refresh();
  }

  resume() {
    this.card = undefined;
    const { current } = this.kept;
    // Another project may be served at this address by now, and it need not have that sentence.
    this.act(() => (current ? this.show(current).catch(() => this.advance()) : this.advance()));
  }

  keepDraft(marks) {
    const { text, answered, marks: shown } = this.card;
    const others = this.kept.drafts.filter((draft) => draft.text !== text).slice(-KEPT);
    this.keep({ drafts: marks ? [...others, { text, marks, over: answered && shown }] : others });
  }

  edit(draft) {
    if (!draft || this.busy) return;
    if (!same(draft.marks, this.draft.marks)) {
      this.edits.push(this.draft);
      this.keepDraft(draft.marks);
    }
    this.draft = draft;
    update();
  }

  leave(answered) {
    const { card, draft: { marks } } = this;
    this.done.push({ card, marks, answered });
    this.keepDraft(null);
    this.keep({ current: null, visited: [...this.kept.visited.slice(-KEPT), { text: card.text, why: card.why }] });
    return this.advance();
  }

  accept() {
    if (this.ready && this.card) this.act(async () => {
      const { text, marks: shown, answered } = this.card;
      try {
        await call("answer", { type: this.type, text, marks: this.draft.marks, shown, answered });
      } catch (error) {
        if (error.status === 409) await this.show(this.card);
        throw error;
      }
      await this.leave(true);
    });
  }

  skip() {
    if (this.ready && this.card) this.act(async () => {
      await call("skip", { type: this.type, text: this.card.text });
      await this.leave(false);
    });
  }

  back() {
    if (this.kept.visited.length) this.act(async () => {
      await this.show(this.kept.visited.at(-1));
      this.keep({ visited: this.kept.visited.slice(0, -1) });
    });
  }

  undo() {
    if (this.edits.length && !this.busy) {
      this.draft = { ...this.edits.pop(), absorbed: [] };
      this.keepDraft(this.draft.marks);
      return update();
    }
    if (this.done.length) this.act(async () => {
      const { card, marks, answered } = this.done.at(-1);
      const sentence = { type: this.type, text: card.text };
      if (answered && card.answered) await call("answer", { ...sentence, marks: card.marks, shown: marks, answered });
      else if (answered) await call("remove-answer", sentence);
      this.done.pop();
      this.keep({ visited: this.kept.visited.filter(({ text }) => text !== card.text) });
      await this.show(card, marks);
      if (answered) tell("That answer was taken back.");
      refresh();
    });
  }
}

// This tab's review: the sentence on show, its unconfirmed marks, the way back, and the changes to undo.
//
// The server owns the answers. The page names each change, and asks the server to undo or redo it by that name, which
// is refused if another tab has been there since. After either, the sentence is shown as it is stored.

import { attempt, call, nameChange, refresh } from "../api.js";
import { go, place, recall, remember, state, tell, update } from "../store.js";
import { quote } from "../ui.js";
import { applyDraft, draftOf, isOvertaken, same } from "./drafts.js";

const DWELL_MS = 300; // nobody has read a sentence sooner, so such a press was meant for the one before
const KEPT = 200; // sentences, drafts and changes
const NOTHING_KEPT = {
  type: null, // the one under review, or null for all
  current: null, // a stop, which is { text, why, about }
  behind: [], // the stops that Back goes to, the nearest last
  ahead: [], // those that Back has left, which come again before any new one
  drafts: [],
  done: [], // stops, each with the `change` that was made there. A skip has none.
  undone: [],
  pending: null, // an answer that was sent, and has had no reply
  checked: null, // the type whose check was last answered
};
const pushed = (list, item) => (item ? [...list.slice(-KEPT), item] : list);
const stopAt = ({ text, why, about }) => ({ text, why, about });
const sessions = new Map();

export function currentSession() {
  const name = `review of ${state.status.file}`;
  if (!sessions.has(name)) sessions.set(name, new Session(name));
  return sessions.get(name);
}

// With no text, Review goes on to whatever the server would ask next.
export function openInReview(text, type = place().type ?? null) {
  const session = currentSession();
  session.chooseType(type);
  if (text) session.jumpTo({ text });
  else session.keep({ current: null, ahead: [] });
  go("Review", type);
}

class Session {
  card = undefined; // null when there is nothing left to ask
  draft = { marks: [], cursor: null, type: null };
  busy = false;
  ready = false;
  learning = false; // the server has no suggestions yet
  edits = []; // earlier drafts of this sentence
  undoneEdits = [];

  constructor(name) {
    this.name = name;
    this.kept = { ...NOTHING_KEPT, ...recall(name) };
  }

  keep(changes) {
    remember(this.name, Object.assign(this.kept, changes));
  }

  chooseType(type) {
    if (type !== this.kept.type) this.keep({ type, current: null, ahead: [] });
  }

  // One request at a time, and none before the last answer's fate is known. On a failure the marks stay as they are.
  async act(action) {
    if (this.busy) return;
    this.busy = true;
    update();
    await attempt(async () => {
      const movedOn = this.kept.pending && (await this.sendAgain());
      if (!movedOn) await action();
    });
    this.busy = false;
    update();
  }

  resume(type) {
    this.chooseType(type);
    this.card = undefined;
    this.act(() => this.load());
  }

  // Called whenever the server has been heard from.
  catchUp() {
    if (this.kept.pending || this.card === undefined) this.act(() => this.card === undefined && this.load());
  }

  // Shows the current stop, or else the next.
  async load() {
    const { type, current, ahead } = this.kept;
    if (!current && ahead.length) {
      this.keep({ current: ahead.at(-1), ahead: ahead.slice(0, -1) });
      return this.load();
    }
    try {
      const card = await (current ? call("show", { type, text: current.text }) : call("next", { type }));
      if (type !== this.kept.type) return await this.load(); // another was chosen meanwhile
      this.present(card && { ...card, ...(current?.why && current) });
    } catch (error) {
      this.card = undefined;
      if (!current || error.status !== 422) throw error;
      this.keep({ current: null }); // its text was removed, or another project is served at this address by now
      await this.load();
    }
  }

  present(card) {
    const lacksSuggestions = card?.unlearned.some((type) => !card.versions[type]);
    this.learning = Boolean(lacksSuggestions) && !state.status.trouble;
    this.card = this.learning ? undefined : card;
    if (this.learning) return;

    const type = card?.types.includes(this.draft.type) ? this.draft.type : card?.types[0];
    const stored = { marks: card?.marks ?? [], cursor: null, type };
    Object.assign(this, { draft: stored, edits: [], undoneEdits: [], ready: false });
    this.keep({ current: card && stopAt(card) });
    const draft = card && this.findDraft(card.text);
    if (draft) {
      const drafted = { ...stored, marks: applyDraft(draft, card) };
      const overtaken = isOvertaken(draft, card);
      if (!same(drafted.marks, stored.marks)) {
        this.edits = [overtaken ? drafted : stored];
        this.draft = overtaken ? stored : drafted;
        if (overtaken) tell("This sentence's answer was changed elsewhere, and is shown as it is now. Undo brings back your marks.", { error: true });
      }
      this.keepDraft();
    }
    clearTimeout(this.timer);
    this.timer = setTimeout(() => ((this.ready = true), update()), DWELL_MS);
  }

  findDraft(text) {
    return this.kept.drafts.find((draft) => draft.text === text);
  }

  replaceDraft(text, draft) {
    this.keep({ drafts: pushed(this.kept.drafts.filter((other) => other.text !== text), draft) });
  }

  keepDraft() {
    const { card, draft: { marks }, kept: { pending } } = this;
    const isChanged = !same(marks, pending?.marks ?? card.marks);
    this.replaceDraft(card.text, isChanged && draftOf(card, marks, pending ? [pending.change] : []));
  }

  // Changes to earlier answers that were left behind without being confirmed.
  get unconfirmed() {
    return this.kept.drafts.filter(({ text, answered }) => answered && text !== this.card?.text);
  }

  edit(draft) {
    if (!draft || !this.card || this.busy) return;
    const isChanged = !same(draft.marks, this.draft.marks);
    if (isChanged) Object.assign(this, { edits: [...this.edits, this.draft], undoneEdits: [] });
    this.draft = { type: this.draft.type, ...draft };
    if (isChanged) this.keepDraft();
    update();
  }

  accept() {
    if (this.ready && this.card) this.act(() => {
      const { text, marks, versions, why, about } = this.card;
      this.keep({ pending: { card: { text, marks, versions, why, about }, marks: this.draft.marks, change: nameChange() } });
      return this.send();
    });
  }

  // Sending the same change twice is harmless. Returns whether the review moved on to another sentence.
  async send() {
    const { card, marks, change } = this.kept.pending;
    let reply;
    try {
      reply = await call("answer", { card, marks, change });
    } catch (error) {
      if (!error.status) throw new Error("The server did not answer, so this may not be saved yet. It is sent again as soon as the server is back.");
      this.keep({ pending: null });
      if (error.status !== 409) throw error;
      await this.load();
      throw new Error(`${error.message}${this.edits.length ? " Undo brings back your marks." : ""}`);
    }
    this.keep({ pending: null, checked: card.why === "check" ? card.about : null });
    if (reply.change) this.keep({ done: pushed(this.kept.done, { ...stopAt(card), change }), undone: [] });
    refresh();

    const isEditedSince = this.findDraft(card.text)?.sent.includes(change);
    if (!isEditedSince) this.replaceDraft(card.text, null);
    const staysHere = isEditedSince || this.kept.current?.text !== card.text;
    await (staysHere ? this.load() : this.leave());
    return !staysHere;
  }

  async sendAgain() {
    const { text } = this.kept.pending.card;
    const movedOn = await this.send();
    tell(`Your answer to ${quote(text)} is saved.${this.findDraft(text) ? " What you changed after it is not confirmed yet." : ""}`);
    return movedOn;
  }

  leave() {
    this.keep({ behind: pushed(this.kept.behind, this.kept.current), current: null });
    return this.load();
  }

  skip() {
    if (this.ready && this.card) this.act(async () => {
      const { card } = this;
      if (!card.answered || ["check", "disputed"].includes(card.why)) {
        await call("skip", { type: this.kept.type, text: card.text });
        this.keep({ done: pushed(this.kept.done, stopAt(card)) });
      }
      await this.leave();
    });
  }

  // The sentence on show comes again afterwards.
  jumpTo(stop) {
    const { current, behind, ahead } = this.kept;
    const isOther = ({ text }) => text !== stop.text;
    this.keep({ current: stopAt(stop), behind: behind.filter(isOther), ahead: pushed(ahead, current).filter(isOther) });
  }

  open(stop) {
    this.act(() => (this.jumpTo(stop), this.load()));
  }

  back() {
    if (this.kept.behind.length) this.open(this.kept.behind.at(-1));
  }

  undo() {
    this.travel("undo", { edits: ["edits", "undoneEdits"], changes: ["done", "undone"] });
  }

  redo() {
    this.travel("redo", { edits: ["undoneEdits", "edits"], changes: ["undone", "done"] });
  }

  // The sentence's own edits come before any stored change. Each pair names the list to take from, and the one to add to.
  travel(route, { edits, changes: [from, to] }) {
    if (this.busy || this.card === undefined) return;
    if (this[edits[0]].length) {
      this[edits[1]].push(this.draft);
      this.draft = { ...this[edits[0]].pop(), absorbed: [] };
      this.keepDraft();
      return update();
    }
    if (this.kept[from].length) this.act(async () => {
      const step = this.kept[from].at(-1);
      const refusal = step.change && (await call(route, { change: step.change }).catch((error) => {
        if (error.status !== 409) throw error;
        return error;
      }));
      const wasMade = step.change && !refusal;
      this.keep({ [from]: this.kept[from].slice(0, -1), [to]: pushed(this.kept[to], wasMade && step) });
      if (wasMade) this.replaceDraft(step.text, null);
      this.jumpTo(step);
      refresh();
      await this.load();
      if (refusal) throw new Error(`${quote(step.text)}: ${refusal.message}`);
      if (wasMade) tell(`Your answer to ${quote(step.text)} ${route === "undo" ? "was taken back" : "stands again"}.`);
    });
  }
}

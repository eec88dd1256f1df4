// What has been marked. Lines are known by their text, so editing the other lines loses nothing.

export class Annotations {
  #lines = new Map();
  unsaved = false;

  #edit(text) {
    if (!this.#lines.has(text)) this.#lines.set(text, { entities: [], doneFor: new Set() });
    this.unsaved = true;
    return this.#lines.get(text);
  }

  entities(text) {
    return this.#lines.get(text)?.entities ?? [];
  }

  isDone(text, type) {
    return this.#lines.get(text)?.doneFor.has(type) ?? false;
  }

  unmark(text, { start, end }) {
    const line = this.#edit(text);
    line.entities = line.entities.filter((entity) => entity.end <= start || end <= entity.start);
  }

  mark(text, { start, end }, type) {
    this.unmark(text, { start, end });
    const { entities } = this.#edit(text);
    entities.push({ start, end, type, text: [...text].slice(start, end).join("") });
    entities.sort((a, b) => a.start - b.start);
  }

  finish(text, type) {
    this.#edit(text).doneFor.add(type);
  }

  // Each record lists the types that it was read for: a line that nobody read for a type is no evidence against it.
  records() {
    const marked = new Set([...this.#lines.values()].flatMap(({ entities }) => entities.map(({ type }) => type)));
    const records = [...this.#lines].map(([text, { entities, doneFor }]) => {
      const types = new Set([...entities.map(({ type }) => type), ...[...doneFor].filter((type) => marked.has(type))]);
      return { text, entities, types: [...types].sort() };
    });
    return records.filter(({ types }) => types.length);
  }
}

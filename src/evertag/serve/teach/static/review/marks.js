// Editing one sentence's marks. Nothing here touches the page.
// A mark is [start, end, type], in code points. A draft is { marks, cursor, type }: the cursor is a word's position, or
// null, and the type is that of the next mark to be made.

// The words, cut where a mark begins or ends inside one.
export function wordsOf({ words, marks }) {
  const edges = marks.flatMap(([start, end]) => [start, end]);
  return words.filter(([start, end]) => start < end).flatMap(([start, end]) => {
    const cuts = [...new Set([start, ...edges.filter((edge) => start < edge && edge < end), end])].sort((a, b) => a - b);
    return cuts.slice(1).map((cut, i) => [cuts[i], cut]);
  });
}

export const overlap = (a, b) => a[0] < b[1] && b[0] < a[1];
export const markAt = (words, marks, i) => (words[i] ? marks.find((mark) => overlap(mark, words[i])) : undefined);
export const rangeOf = (words, mark) => [words.findIndex((word) => overlap(word, mark)), words.findLastIndex((word) => overlap(word, mark))];
export const sorted = (marks) => marks.sort((a, b) => a[0] - b[0] || b[1] - a[1]);

// Marks the words from `anchor` to `cursor`. `absorbed` are the marks in its way, apart from `resized`.
export function span(words, { marks, type }, anchor, cursor, resized) {
  const mark = [words[Math.min(anchor, cursor)][0], words[Math.max(anchor, cursor)][1], resized?.[2] ?? type];
  const others = marks.filter((other) => other !== resized);
  const absorbed = others.filter((other) => overlap(other, mark));
  return { marks: sorted([...others.filter((other) => !absorbed.includes(other)), mark]), cursor, absorbed };
}

// A click on a mark selects it, and another removes it. One beside the selected mark lengthens that, and any other
// begins a new one.
export function click(words, draft, i) {
  const { marks, cursor } = draft;
  const [clicked, selected] = [i, cursor].map((at) => markAt(words, marks, at));
  if (clicked) return clicked === selected ? remove(words, { marks, cursor: i }) : { marks, cursor: i };
  const [first, last] = selected ? rangeOf(words, selected) : [];
  if (i === last + 1) return span(words, draft, first, i, selected);
  if (i === first - 1) return span(words, draft, last, i, selected);
  return span(words, draft, i, i);
}

export const NONE = { marks: [], cursor: null };

export function remove(words, { marks, cursor }) {
  return { marks: marks.filter((mark) => mark !== markAt(words, marks, cursor)), cursor };
}

// Makes `type` the one for new marks, and gives it to the mark or the word at the cursor.
export function choose(words, draft, type) {
  const { marks, cursor } = draft;
  const selected = markAt(words, marks, cursor);
  if (!selected) return { marks, cursor, ...(cursor !== null && span(words, { marks, type }, cursor, cursor)), type };
  const others = marks.filter((mark) => mark !== selected && !(mark[2] === type && overlap(mark, selected)));
  return { marks: sorted([...others, [selected[0], selected[1], type]]), cursor, type };
}

// Answers that were given for one type at a time may lie inside each other, and then only the outer one is drawn.
export const hidden = (words, marks) => marks.filter((mark) => !words.some((_, i) => markAt(words, marks, i) === mark));

// Moves the start (edge 0) or the end (edge 1) of the selected mark by `step` words. Null if it cannot go there.
export function resize(words, draft, edge, step) {
  const selected = markAt(words, draft.marks, draft.cursor);
  if (!selected) return null;
  const range = rangeOf(words, selected);
  range[edge] += step;
  return words[range[edge]] && range[0] <= range[1] ? span(words, draft, range[1 - edge], range[edge], selected) : null;
}

// As Shift and an arrow do in a text field: the edge at the cursor moves.
export function stretch(words, draft, step) {
  const { marks, cursor } = draft;
  const selected = markAt(words, marks, cursor);
  if (!selected) return span(words, draft, cursor, words[cursor + step] ? cursor + step : cursor);
  const [first, last] = rangeOf(words, selected);
  return resize(words, draft, (first === last ? step < 0 : cursor === first) ? 0 : 1, step);
}

// The other places where the selected mark's words stand unmarked.
export function repeats(words, characters, { marks, cursor }) {
  const selected = markAt(words, marks, cursor);
  if (!selected) return [];
  const string = (mark) => characters.slice(mark[0], mark[1]).join("").toLowerCase();
  const [first, last] = rangeOf(words, selected);
  const found = [];
  for (let i = 0; words[i + last - first]; i++) {
    const mark = [words[i][0], words[i + last - first][1], selected[2]];
    if (string(mark) === string(selected) && ![...marks, ...found].some((other) => overlap(other, mark))) found.push(mark);
  }
  return found;
}

export const withRepeats = (words, characters, draft) => ({ ...draft, marks: sorted([...draft.marks, ...repeats(words, characters, draft)]) });

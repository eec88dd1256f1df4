// Marks that were changed and not yet confirmed. They are kept by sentence, so that leaving one loses nothing.

import { overlap, sorted } from "./marks.js";

export const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

// `sent` has the changes that this tab sent for the sentence, which are no news when they turn up as its versions.
export const draftOf = ({ text, answered, versions }, marks, sent = []) => ({ text, answered, versions, marks, sent });

// Whether a person has answered elsewhere since the draft was made.
export const isOvertaken = (draft, card) => card.types.some((type) =>
  type in draft.versions && !card.by[type] && ![draft.versions[type], ...draft.sent].includes(card.versions[type]));

// The draft's marks, and the card's for any type that the draft was not about.
export function applyDraft(draft, card) {
  const drafted = draft.marks.filter(([, , type]) => card.types.includes(type));
  const stands = (mark) => card.versions[mark[2]] || !drafted.some((other) => overlap(other, mark));
  return sorted([...drafted, ...card.marks.filter((mark) => !(mark[2] in draft.versions) && stands(mark))]);
}

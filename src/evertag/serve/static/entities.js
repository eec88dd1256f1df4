// Entities with the markup and colours of evertag/render.py.

import { element } from "./dom.js";

const HUES = [210, 30, 140, 330, 270, 55, 180, 0, 95, 240, 300, 160];
const hues = new Map();

function coloured(node, type) {
  if (!hues.has(type)) {
    const first = [...type].reduce((sum, character) => sum + character.codePointAt(0), 0) % HUES.length;
    const choices = [...HUES.slice(first), ...HUES.slice(0, first)];
    hues.set(type, choices.find((hue) => ![...hues.values()].includes(hue)) ?? choices[0]);
  }
  node.style.setProperty("--et-hue", hues.get(type));
  return node;
}

export const chip = (name, type, suffix = "") => coloured(element(name, "et-entity chip", type + suffix), type);

// `stretch(start, end)` gives the nodes for those code points of the text.
export function highlighted(length, entities, stretch) {
  const nodes = [];
  let done = 0;
  for (const { start, end, type, score } of entities) {
    const label = element("span", "et-type", type, score !== undefined && element("span", "et-score", score.toFixed(2)));
    nodes.push(stretch(done, start), coloured(element("mark", "et-entity", stretch(start, end), label), type));
    done = end;
  }
  return [...nodes, stretch(done, length)].flat();
}

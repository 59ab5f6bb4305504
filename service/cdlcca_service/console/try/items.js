// How an item is shown: its title, or else its id, and its categories.

import { h } from "../dom.js";
import { SYNTHETIC } from "../synthetic.js";

const SHOWN_CATEGORIES = 3;
const GOLDEN_ANGLE = 137.5;
const hues = new Map();

export const nameOf = ({ item, title }) => title || item;

export function itemName(entry) {
  return h("bdi", { class: "name", title: entry.title && `${entry.title} (${entry.item})` }, nameOf(entry));
}

export function chips(categories) {
  const shown = categories.filter((name) => name !== SYNTHETIC).slice(0, SHOWN_CATEGORIES);
  return shown.map((name) => h("bdi", { class: "chip", "--hue": hueOf(name) }, name));
}

export const moreButton = (label, onclick) =>
  h("button", { class: "quiet more", "data-focus": "more", onclick }, label);

/** A category has one colour in every domain, far from those of the categories met before it. */
function hueOf(category) {
  if (!hues.has(category)) hues.set(category, (280 + hues.size * GOLDEN_ANGLE) % 360);
  return hues.get(category);
}

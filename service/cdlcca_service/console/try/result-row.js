// One item of the list. It is shown at once, and its categories, attributes and reason follow.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { chips, itemName } from "./items.js";
import { ruledAttributes } from "./options.js";
import { reasonFor } from "./reasons.js";
import { predictedRating } from "./scales.js";

/** Returns the element, and `describe()`, which reads the item's categories and attributes again. */
export function resultRow(entry, answer, trial, signal) {
  const domain = entry.domain ?? answer.target;
  const [details, reason] = [h("span", { class: "details" }), h("p", { class: "reason" })];
  // The list stands without either, so a failure only leaves its place empty.
  const describe = () =>
    detailsOf(domain, entry.item, ruledAttributes(trial.options), signal).then(
      (content) => fill(details, content),
      () => {},
    );
  describe();
  if (!trial.isBasket) {
    reasonIn(domain, entry, answer, trial, signal).then(
      (words) => fill(reason, words),
      () => {},
    );
  }
  const line = h(
    "div",
    { class: "line" },
    itemName(entry),
    entry.domain && h("span", { class: "badge domain" }, entry.domain),
    entry.new && h("span", { class: "badge good", title: "Nobody had rated it at the last training" }, "New"),
    details,
  );
  const top = h("div", { class: "entry" }, line, predictedRating(entry.rating, trial.scaleOf(domain)));
  return { element: h("li", {}, h("div", { class: "words" }, top, reason)), describe };
}

async function detailsOf(domain, item, ruled, signal) {
  const [found] = (await get("items", { domain, search: item, k: 1 }, signal)).items;
  if (found?.item !== item) return null;
  const attributes = Object.entries(found.attributes)
    .filter(([name]) => ruled.has(name.toLowerCase()))
    .map(([name, value]) => h("bdi", { class: "attribute muted" }, `${name}: ${[value].flat().join(", ")}`));
  return [chips(found.categories), attributes];
}

/** It asks the model that made the list, which under an experiment need not be the active one. */
async function reasonIn(target, entry, answer, trial, signal) {
  const place = [answer.target].flat().indexOf(target);
  const [model, arm] = [answer.model, answer.arm].map((each) => [each].flat()[place]);
  // A mixed answer does not say whether a control's items are a model's or the popular list's.
  if (entry.domain && arm === "control") return "From the experiment’s control";
  return reasonFor(entry, { ...answer, target, model }, { ...trial.question, target, model }, trial, signal);
}

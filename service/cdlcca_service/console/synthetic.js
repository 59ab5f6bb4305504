// Labels a page whose data is made up, so that nobody takes the demo's figures for real ones.

import { get } from "./api.js";
import { h, whenChanged } from "./dom.js";

export const SYNTHETIC = "synthetic"; // a category of each of the demo's items

/** Returns the element, and `show(domains)`. It stays hidden unless one of those has such items. */
export function syntheticBadge(signal) {
  const element = h("span", { class: "badge warning", hidden: true }, "Synthetic data");
  const check = whenChanged((sizes) => {
    const asked = sizes.map(([domain]) => get("items", { domain, category: SYNTHETIC, k: 1 }, signal));
    Promise.all(asked).then(
      (answers) => (element.hidden = !answers.some(({ items }) => items.length)),
      () => {}, // the page's own calls report an outage
    );
  });
  return { element, show: (domains) => check(domains.map(({ name, items }) => [name, items])) };
}

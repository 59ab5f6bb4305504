// Labels a page whose data is made up, so that nobody takes the demo's figures for real ones.

import { get } from "./api.js";
import { h } from "./dom.js";

export const SYNTHETIC = "synthetic"; // a category of each of the demo's items

/** It stays hidden unless a domain has such items. */
export function syntheticBadge(domains, signal) {
  const badge = h("span", { class: "badge warning", hidden: true }, "Synthetic data");
  for (const { name } of domains) {
    get("items", { domain: name, category: SYNTHETIC, k: 1 }, signal).then(
      ({ items }) => (badge.hidden &&= !items.length),
      () => {}, // the page's own calls report an outage
    );
  }
  return badge;
}

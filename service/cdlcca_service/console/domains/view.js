// "Domains": how large each is, and how much each tells of the others.

import { get, ifAdmin } from "../api.js";
import { h, pageHeading, table } from "../dom.js";
import { count, number } from "../format.js";
import { needsAdminKey, noDomains, noModel } from "../notices.js";
import { syntheticBadge } from "../synthetic.js";
import { heatMap } from "./heat-map.js";

const SUBTITLE = "Each catalogue’s size, and how much it tells of the others.";

export async function domainsView(signal) {
  const [{ domains }, history] = await Promise.all([
    get("domains", {}, signal),
    ifAdmin(get("admin/models", {}, signal)),
  ]);
  const heading = pageHeading("Domains", SUBTITLE, syntheticBadge(domains, signal));
  if (!domains.length) return h("div", {}, heading, noDomains());
  return h(
    "div",
    { class: "stack" },
    heading,
    h("section", { class: "card" }, h("h2", {}, "Sizes"), sizes(domains)),
    h("section", { class: "card" }, h("h2", {}, "Gain over the popular list"), gains(domains, history)),
  );
}

function sizes(domains) {
  const rows = domains.map(({ name, scale, users, items, ratings, model }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      [users, items, ratings].map((amount) => h("td", {}, count(amount))),
      h("td", {}, scale ? scale.map(number).join(" to ") : "None (clicks)"),
      h("td", { class: "muted" }, model ?? "None yet"),
    ),
  );
  return table("Sizes", ["Domain", "Users", "Items", "Ratings", "Scale", "Active model"], rows, "sizes");
}

function gains(domains, history) {
  if (!history) return needsAdminKey("Seeing gains and shared users");
  const active = history.models.filter((model) => model.active);
  if (!active.length) return noModel("Nothing is measured until there is a model");
  return heatMap(
    domains.map(({ name }) => name),
    new Map(active.map((model) => [model.target, model.metrics])),
  );
}

// "Domains": how large each is, and how much each tells of the others.

import { get, ifAdmin } from "../api.js";
import { h, refill, table, whenChanged } from "../dom.js";
import { count, number } from "../format.js";
import { livePage } from "../live-page.js";
import { needsAdminKey, noModel } from "../notices.js";
import { heatMap } from "./heat-map.js";

const SUBTITLE = "Each catalogue’s size, and how much it tells of the others.";

export const domainsView = (signal) => livePage({ title: "Domains", subtitle: SUBTITLE, read, build }, signal);

async function read(signal) {
  const [{ domains }, history] = await Promise.all([
    get("domains", {}, signal),
    ifAdmin(get("admin/models", {}, signal)),
  ]);
  return { domains, answering: history?.models.filter((model) => model.answering) };
}

function build() {
  const body = h("div", { class: "stack" });
  const show = whenChanged(({ domains, answering }) =>
    refill(
      body,
      h("section", { class: "card" }, h("h2", {}, "Sizes"), sizes(domains, answering)),
      h("section", { class: "card" }, h("h2", {}, "Gain from each source"), gains(domains, answering)),
    ),
  );
  return { body, show };
}

function sizes(domains, answering) {
  const rows = domains.map(({ name, scale, users, items, ratings, model }) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      [users, items, ratings].map((amount) => h("td", {}, count(amount))),
      h("td", {}, scale ? scale.map(number).join(" to ") : "None (clicks)"),
      h("td", { class: "muted" }, model ?? "None yet", model && answering && standIn(name, answering)),
    ),
  );
  return table("Sizes", ["Domain", "Users", "Items", "Ratings", "Scale", "Active model"], rows, "sizes");
}

function standIn(target, answering) {
  const model = answering.find((each) => each.target === target);
  if (model?.active) return null;
  return h("small", { class: "complaint" }, `${model?.model ?? "No model"} answers in its place`);
}

function gains(domains, answering) {
  if (!answering) return needsAdminKey("Seeing gains and shared users");
  if (!answering.length) return noModel("Nothing is measured until a model answers");
  return heatMap(domains, new Map(answering.map((model) => [model.target, model])));
}

// One target's models, newest first, with their held-out figures.

import { h, table } from "../dom.js";
import { figure, gain, interval, listed, moment } from "../format.js";
import { notice } from "../notices.js";

const HEADINGS = ["Trained", "Sources", "Gain, new users", "Gain, with own ratings", "RMSE, with own ratings", "State"];

export function historyOf(target, models, activate) {
  const versions = models.filter((model) => model.target === target);
  const active = versions.find((model) => model.active);
  const rows = versions.map((model) => row(model, active, activate));
  return h(
    "section",
    { class: "card", "aria-label": target },
    h("h2", {}, target),
    advice(versions, active),
    rows.length > 0 && table(`Models of ${target}`, HEADINGS, rows, "history"),
  );
}

function advice(versions, active) {
  if (!versions.length) return notice("No model yet", "“Retrain” makes one, if the domain has ratings.");
  if (!active) return notice("No model is active", "Activate one below, or retrain.");
  if (active.error) return notice("The active model cannot be loaded", "Activate another, or retrain.");
  return (
    active.pinned &&
    notice("Pinned", "Retraining keeps its new models, but serves none until you unpin or activate one.")
  );
}

function row(model, active, activate) {
  const { cold, warm } = model.metrics;
  const damage = model.error && h("small", { class: "complaint" }, model.error);
  return h(
    "tr",
    { class: model.active && "active" },
    h("th", { scope: "row" }, moment(model.created), h("small", {}, model.model), damage),
    labelled(1, listed(model.sources) || ["None", h("small", {}, "A source needs shared user ids")]),
    labelled(2, gainOf(cold)),
    labelled(3, gainOf(warm)),
    labelled(4, errorOf(warm)),
    h("td", {}, h("div", { class: "actions" }, actions(model, active, activate))),
  );
}

/** On a phone a row is a card, and each cell shows its own heading. */
const labelled = (column, content) => h("td", { "data-heading": HEADINGS[column] }, content);

function gainOf(figures) {
  if (!figures?.gain) return h("span", { class: "muted" }, "Not measured");
  const doubt = figures.verdict === "helps" ? null : h("small", {}, figures.verdict);
  return [gain(figures.gain.mean), h("small", {}, interval(figures.gain)), doubt];
}

function errorOf(figures) {
  if (typeof figures?.rmse !== "number") return h("span", { class: "muted" }, "Not measured");
  return [figure(figures.rmse), h("small", {}, `item means: ${figure(figures.item_mean_rmse)}`)];
}

function actions(model, active, activate) {
  const button = (verb, pin) => {
    const onclick = () => activate(model, active, pin);
    return h("button", { "data-focus": model.model, "aria-label": `${verb}: ${model.model}`, onclick }, verb);
  };
  if (!model.active) return button(isOlder(model, active) ? "Roll back" : "Activate", false);
  const badge = h("span", { class: "badge good" }, model.pinned ? "Active, pinned" : "Active");
  return [badge, model.pinned ? button("Unpin", false) : button("Pin", true)];
}

const isOlder = (model, active) => active && new Date(model.created) < new Date(active.created);

// One target's models, newest first, with their held-out figures.

import { firstClick, h, table } from "../dom.js";
import { figure, gain, interval, listed, moment } from "../format.js";
import { baselineOf, hasNoSignal, isOnTimeline, verdictOf } from "../measures.js";

const HEADINGS = ["Trained", "Sources", "Gain, new users", "Gain, with own ratings", "RMSE, with own ratings", "State"];

export function historyOf(target, versions, activate) {
  const active = versions.find((model) => model.active);
  const rows = versions.map((model) => row(model, active, activate));
  return rows.length > 0 && table(`Models of ${target}`, HEADINGS, rows, "history");
}

function row(model, active, activate) {
  const { metrics, error, held_back: heldBack } = model;
  const complaint = (text) => h("small", { class: "complaint" }, text);
  return h(
    "tr",
    { class: model.active && "active" },
    h(
      "th",
      { scope: "row" },
      moment(model.created),
      h("small", {}, model.model),
      h("small", {}, `Judged on ${isOnTimeline(metrics) ? "the latest ratings" : "held-out users"}`),
      error && complaint(error),
      heldBack && complaint(`Its training held it back: ${heldBack}.`),
    ),
    labelled(1, sourcesOf(model)),
    labelled(2, gainOf(metrics, "cold")),
    labelled(3, gainOf(metrics, "warm")),
    labelled(4, errorOf(metrics.warm)),
    h("td", {}, h("div", { class: "actions" }, badges(model), action(model, active, activate))),
  );
}

/** On a phone a row is a card, and each cell shows its own heading. */
const labelled = (column, content) => h("td", { "data-heading": HEADINGS[column] }, content);

function sourcesOf({ sources, metrics }) {
  const silent = sources.filter((source) => hasNoSignal(metrics, source));
  const dropped = metrics.dropped ?? [];
  return [
    h("span", { class: "sources" }, listed(sources.filter((source) => !silent.includes(source))) || "None"),
    silent.length > 0 && h("small", {}, `Left out, with no signal: ${listed(silent)}`),
    dropped.length > 0 && h("small", {}, `Left out, as asked: ${listed(dropped)}`),
    !sources.length && !dropped.length && h("small", {}, "A source needs shared user ids"),
  ];
}

function gainOf(metrics, users) {
  const figures = metrics[users];
  if (!figures?.gain) return h("span", { class: "muted" }, "Not measured");
  return [
    gain(figures.gain.mean),
    h("small", {}, interval(figures.gain)),
    h("small", {}, `over ${baselineOf(metrics)}`),
    figures.verdict !== "helps" && h("small", {}, verdictOf(figures, metrics)),
    metrics.fallback?.includes(users) && h("small", {}, "so they get its trends alone"),
  ];
}

function errorOf(figures) {
  if (typeof figures?.rmse !== "number") return h("span", { class: "muted" }, "Not measured");
  return [figure(figures.rmse), h("small", {}, `item means: ${figure(figures.item_mean_rmse)}`)];
}

/** Only the model that answers is green. */
function badges({ active, answering, pinned, error, held_back: heldBack }) {
  const badge = (kind, text) => h("span", { class: `badge ${kind}` }, text);
  if (answering) return badge("good", active ? `Active${pinned ? ", pinned" : ""}` : "Answering");
  if (active) return badge("bad", "Active, not answering");
  if (error) return badge("bad", "Damaged");
  return heldBack && badge("bad", "Held back");
}

function action(model, active, activate) {
  const button = (verb, how) => {
    const onclick = firstClick(() => activate(model, active, how));
    return h("button", { "data-focus": model.model, "aria-label": `${verb}: ${model.model}`, onclick }, verb);
  };
  if (model.active && model.error) return null; // the service neither pins nor unpins what it cannot load
  if (model.pinned) return button("Unpin", { what: "Unpinning" });
  if (model.active) return button("Pin", { what: "Pinning", pin: true });
  if (model.held_back) return button("Activate anyway", { what: "The activation" });
  if (isOlder(model, active)) return button("Roll back", { what: "The roll-back" });
  return button("Activate", { what: "The activation" });
}

const isOlder = (model, active) => active && new Date(model.created) < new Date(active.created);

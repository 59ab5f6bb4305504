// How a target stands now: which model answers, and how fresh its trends are.

import { code, h } from "../dom.js";
import { moment } from "../format.js";
import { staleness } from "../measures.js";
import { notice } from "../notices.js";

export function standing(versions) {
  const active = versions.find((model) => model.active);
  const answering = versions.find((model) => model.answering);
  return [advice(versions, active, answering), answering && freshness(answering)];
}

function advice(versions, active, answering) {
  if (!versions.length) return notice("No model yet", "“Retrain” makes one, if the domain has ratings.");
  if (!active) return notice("No model is active", "Activate one below, or retrain.");
  if (active !== answering) {
    return notice(
      active.error ? "The active model cannot be loaded" : "The active model is not loaded yet",
      answering ? [code(answering.model), " answers in its place."] : "No model answers, so requests fail.",
      active.error && " Activate another, or retrain.",
    );
  }
  return (
    active.pinned &&
    notice("Pinned", "Retraining keeps its new models, but serves none until you unpin or activate one.")
  );
}

function freshness(model) {
  const { as_of: asOf, refreshed, refresh_error: error } = model;
  const stale = staleness(model, [...model.sources, model.target]);
  return [
    h(
      "p",
      { class: "muted small" },
      asOf ? `Its trends include ratings up to ${moment(asOf)}. ` : "It ranks without trends. ",
      refreshed ? `It was last refreshed on ${moment(refreshed)}. ` : "It has not been refreshed. ",
      stale && `Its figures are from its training. ${stale}.`,
    ),
    error && h("p", { class: "complaint small" }, `The last refresh failed. ${error}`),
  ];
}

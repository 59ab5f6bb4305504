// Says what a list was made from, and why it is not what one might expect.

import { h } from "../dom.js";
import { listed } from "../format.js";
import { notice } from "../notices.js";

export function basisOf({ basis, sources }) {
  if (basis === "personal") return `Personal, from ${listed(sources)}`;
  return basis === "similar" ? "Goes with the basket" : "Popular with everyone";
}

export function caption(trial, answer) {
  const targets = [answer.target].flat();
  const controlled = targets.filter((_, place) => [answer.arm].flat()[place] === "control");
  if (controlled.length) {
    return notice(
      "This user is in an experiment’s control arm",
      [`So their items of ${listed(controlled)} come from its control, which `],
      [h("a", { href: "#models" }, "Models"), " shows."],
    );
  }
  const counts = ({ domain }) => trial.isBasket || trial.everyDomain || domain === trial.source;
  if (answer.basis === "popular" && trial.ratings.some(counts)) {
    return notice(
      `These ${trial.isBasket ? "items" : "ratings"} do not move this list`,
      `Either the items are too rare or new for the model, or ${trial.source} tells it nothing of ${listed(targets)}: `,
      ["that takes users with the same id in both. ", h("a", { href: "#domains" }, "Domains"), " shows which."],
    );
  }
  const { diversity, novelty } = trial.options;
  const order = diversity || novelty ? "Re-ranked for variety" : "In order of likely interest";
  const hasRatings = answer.items.some(({ rating }) => rating !== null);
  return h("p", { class: "caption muted" }, hasRatings ? `${order}, with the predicted rating.` : `${order}.`);
}

export function nothingLeft({ options }) {
  return notice(
    "Nothing is left to recommend",
    options.where.length
      ? "No item passes the rules, other than those already rated or hidden. Loosen a rule."
      : "Every item is already rated or is hidden. Clear some ratings.",
  );
}

// Puts an item's explanation into words: "Because you liked…; less, because you disliked…".

import { post } from "../api.js";
import { h } from "../dom.js";
import { nameOf } from "./items.js";
import { verbFor } from "./scales.js";

const NAMED = 2;
const LEAST_SHARE = 0.25; // of a larger part of the score, for a smaller one to be worth naming
const LEAST_LOSS = 0.05; // of the score, for a dislike to be worth naming

export async function reasonFor(entry, answer, question, trial, signal) {
  if (entry.score === null) return "New since the model was trained";
  if (answer.basis === "popular") return null;
  const { model, score, baseline, because } = await post(
    "explain",
    { ...question, item: entry.item },
    signal,
  );
  if (model !== answer.model) return null; // replaced since the list was made, so these are not its reasons

  const who = question.user === null ? "you" : "they";
  const verbOf = (reason) => verbFor(reason, trial.scaleOf(reason.domain));
  const [first] = because;
  const against = because.findLast((reason) => reason.disliked && reason.contribution < 0);
  const less =
    against && -against.contribution >= LEAST_LOSS * Math.max(score, first.contribution)
      ? [`; less, because ${who} disliked `, names([against])]
      : null;
  const added = score - baseline - (less ? against.contribution : 0);
  if (!first || first.contribution <= 0 || added < LEAST_SHARE * baseline) {
    return ["Popular with everyone", less];
  }
  if (first.domain === answer.target && first.item === entry.item) {
    return [`Because ${who} ${verbOf(first)} it before`, less];
  }

  const named = because
    .slice(0, NAMED)
    .filter(
      (reason) => reason.contribution >= LEAST_SHARE * first.contribution && verbOf(reason) === verbOf(first),
    );
  if (first.disliked) return ["Unlike ", names(named), `, which ${who} disliked`, less];
  return [`${added < baseline ? "Popular, and" : "Because"} ${who} ${verbOf(first)} `, names(named), less];
}

function names(reasons) {
  return reasons.map((reason, place) => [place ? " and " : null, h("bdi", {}, nameOf(reason))]);
}

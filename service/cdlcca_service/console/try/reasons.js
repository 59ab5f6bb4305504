// Puts an item's explanation into words: "Because you liked…".

import { post } from "../api.js";
import { h } from "../dom.js";
import { nameOf } from "./items.js";
import { verbFor } from "./scales.js";

const NAMED = 2;
const LEAST_SHARE = 0.25; // of a larger part of the score, for a smaller one to be worth naming

export async function reasonFor(entry, answer, question, trial, signal) {
  if (entry.score === null) return "New since the model was trained";
  if (answer.basis === "popular") return null;
  const { model, score, baseline, because } = await post(
    "explain",
    { ...question, item: entry.item },
    signal,
  );
  if (model !== answer.model) return null; // replaced since the list was made, so these are not its reasons

  const [first] = because;
  const added = score - baseline;
  if (!first || first.contribution <= 0 || added < LEAST_SHARE * baseline) return "Popular with everyone";
  const verbOf = ({ rating, domain }) => verbFor(rating, trial.scaleOf(domain));
  const named = because
    .slice(0, NAMED)
    .filter(
      (reason) => reason.contribution >= LEAST_SHARE * first.contribution && verbOf(reason) === verbOf(first),
    );
  const opening = added < baseline ? "Popular, and" : "Because";
  return [
    `${opening} ${question.user === null ? "you" : "they"} ${verbOf(first)} `,
    named.map((reason, place) => [place ? " and " : null, h("bdi", {}, nameOf(reason))]),
  ];
}

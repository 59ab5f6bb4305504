// What a model's held-out figures were measured against, and whether they are still of today's ratings.

import { counted, listed } from "./format.js";

export const isOnTimeline = (metrics) => metrics.split === "time";

export const baselineOf = (metrics) => `the ${isOnTimeline(metrics) ? "trending" : "popular"} list`;

export const verdictOf = ({ verdict }, metrics) =>
  verdict === "worse than popularity" ? `worse than ${baselineOf(metrics)}` : verdict;

export const hasNoSignal = (metrics, source) => metrics.pairs?.[source]?.verdict === "no signal";

/** Null if no rating in these domains has changed since an answering model was trained. */
export function staleness({ changed_users: changed }, domains) {
  if (!changed) return "May be older than the data: retrain to know";
  const changes = domains
    .filter((name) => changed[name])
    .map((name) => `${counted(changed[name], "user")} in ${name}`);
  return changes.length ? `Older than the data: the ratings of ${listed(changes)} have changed` : null;
}

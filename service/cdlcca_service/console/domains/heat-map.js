// Source × target: what the answering models gained on held-out users who had rated only the source.

import { code, h, table } from "../dom.js";
import { counted, gain, interval } from "../format.js";
import { baselineOf, hasNoSignal, staleness, verdictOf } from "../measures.js";
import { notice } from "../notices.js";

const FULL_COLOUR_FROM = 0.5; // so that the best of several small gains does not look large

export function heatMap(domains, modelOf) {
  const names = domains.map(({ name }) => name);
  if (names.length < 2) {
    return notice(
      "It takes two domains",
      "Add another, with the same user ids, by ",
      code("cdlcca import"),
      ".",
    );
  }
  const pairs = [...modelOf.values()].flatMap(({ metrics }) => Object.values(metrics.pairs ?? {}));
  const largest = Math.max(
    FULL_COLOUR_FROM,
    ...pairs.filter(isClear).map((pair) => Math.abs(pair.gain.mean)),
  );
  const rows = names.map((source) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, `from ${source}`),
      domains.map((target) => cell(source, target, modelOf.get(target.name), largest)),
    ),
  );
  return [
    h(
      "p",
      { class: "muted" },
      "How much better the top ten is (NDCG@10) for held-out users with no ratings in the target, ",
      "with its 95% interval. A cell is coloured only if the whole interval is on one side of zero.",
    ),
    table("Gain by source and target", ["Source", ...names.map((name) => `to ${name}`)], rows, "heat-map"),
  ];
}

function cell(source, target, model, largest) {
  if (source === target.name) return h("td", { class: "same" }, "–");
  if (!model && target.model) return plain("No model answers", "Models says why");
  if (!model) return plain("No model yet", "Train one under Models");
  const { metrics } = model;
  if (metrics.dropped?.includes(source))
    return plain("Left out", code(`cdlcca train --source ${source}`), " adds it");
  const pair = metrics.pairs?.[source];
  if (!pair) return plain("Not a source", "It takes users with the same id in both, and then retraining");
  const shared = counted(pair.shared_users, "shared user");
  const stale = staleness(model, [source, target.name]);
  const age = stale && h("small", { class: "stale" }, stale);
  if (hasNoSignal(metrics, source)) return plain("Left out", `No signal in ${shared}`, age);
  if (!pair.gain) return plain(pair.verdict, shared, age);
  const heat = isClear(pair) ? Math.abs(pair.gain.mean) / largest : null;
  return h(
    "td",
    { class: isClear(pair) && (pair.gain.mean > 0 ? "better" : "worse"), "--heat": heat },
    h("strong", {}, gain(pair.gain.mean)),
    h("span", {}, interval(pair.gain)),
    h("span", {}, `over ${baselineOf(metrics)}`),
    pair.verdict !== "helps" && h("b", {}, verdictOf(pair, metrics)),
    h("span", {}, shared),
    age,
  );
}

const isClear = ({ verdict }) => verdict === "helps" || verdict === "worse than popularity";

const plain = (title, ...detail) => h("td", {}, h("b", {}, title), h("span", {}, detail));

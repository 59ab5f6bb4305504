// "Try it": find and rate on the left, and the answer on the right.

import { get } from "../api.js";
import { h, pageHeading } from "../dom.js";
import { noDomains } from "../notices.js";
import { syntheticBadge } from "../synthetic.js";
import { profilePanel } from "./profile.js";
import { resultsPanel } from "./results.js";
import { searchPanel } from "./search.js";

const SUBTITLE = "Rate in one catalogue, and see what it says about another. Nothing is stored.";

export async function tryView(trial, signal) {
  const { domains } = await get("domains", {}, signal);
  const heading = (controls) => pageHeading("Try it", SUBTITLE, syntheticBadge(domains, signal), controls);
  if (!domains.length) return h("div", {}, heading(), noDomains());
  trial.useDomains(domains);
  const panels = [searchPanel, profilePanel, resultsPanel].map((panel) => panel(trial, signal));
  return h("div", {}, heading(direction(trial, signal)), h("div", { class: "panels" }, panels));
}

function direction(trial, signal) {
  const [source, target] = ["source", "target"].map((role) =>
    h(
      "select",
      { id: role, onchange: (event) => trial.choose({ [role]: event.target.value }) },
      [...trial.domains.keys()].map((name) => h("option", {}, name)),
    ),
  );
  trial.watch(() => {
    source.value = trial.source;
    target.value = trial.target;
  }, signal);
  const swap = () => trial.choose({ source: trial.target, target: trial.source });
  return h(
    "div",
    { class: "controls" },
    h("label", { for: "source" }, "From"),
    source,
    h("label", { for: "target" }, "to"),
    target,
    h("button", { class: "quiet", onclick: swap }, "Swap"),
  );
}

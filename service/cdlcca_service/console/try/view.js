// "Try it": find and rate on the left, and the answer on the right.

import { get } from "../api.js";
import { h, setOptions } from "../dom.js";
import { livePage } from "../live-page.js";
import { profilePanel } from "./profile.js";
import { resultsPanel } from "./results.js";
import { searchPanel } from "./search.js";
import { MIXED } from "./trial.js";

const SUBTITLE = "Rate in one catalogue, and see what it says about another. Nothing is stored.";

export function tryView(trial, signal) {
  function build(look, { domains }) {
    trial.useDomains(domains);
    const panels = [searchPanel, profilePanel, resultsPanel].map((panel) => panel(trial, signal));
    return {
      controls: direction(trial, signal),
      body: h("div", { class: "panels" }, panels),
      show: (state) => trial.follow(state.domains),
    };
  }
  const read = (cancel) => get("domains", {}, cancel);
  return livePage({ title: "Try it", subtitle: SUBTITLE, read, build }, signal);
}

function direction(trial, signal) {
  const [kind, source, target] = ["kind", "source", "target"].map((role) =>
    h("select", { id: role, onchange: (event) => trial.choose({ [role]: event.target.value }) }),
  );
  const onclick = () => trial.choose({ source: trial.target, target: trial.source });
  const swap = h("button", { class: "quiet", onclick }, "Swap");
  setOptions(kind, [
    ["person", "A person"],
    ["basket", "A basket"],
  ]);
  trial.watch(() => {
    const domains = [...trial.domains.keys()].map((name) => [name, name]);
    setOptions(source, domains);
    setOptions(target, trial.canMix ? [...domains, [MIXED, "all, mixed"]] : domains);
    [kind.value, source.value, target.value] = [trial.kind, trial.source, trial.target];
    swap.disabled = trial.target === MIXED;
  }, signal);
  const labelled = (text, select) => h("span", { class: "controls" }, h("label", { for: select.id }, text), select);
  return h(
    "div",
    { class: "controls wrapping" },
    labelled("For", kind),
    labelled("from", source),
    labelled("to", target),
    swap,
  );
}

// The list that the service gives now, for the person or the basket that is being tried.

import { post } from "../api.js";
import { fill, h } from "../dom.js";
import { listed } from "../format.js";
import { latestOnly } from "../latest.js";
import { failure, noModel, skeleton } from "../notices.js";
import { basisOf, caption, nothingLeft } from "./caption.js";
import { nameOf } from "./items.js";
import { optionsPanel } from "./options.js";
import { resultRow } from "./result-row.js";

const PAGE = 10;

export function resultsPanel(trial, signal) {
  const heading = h("h2", { id: "results-heading", tabindex: -1 });
  const basis = h("span", { class: "badge", hidden: true });
  const status = h("p", { class: "unseen", role: "status" });
  const results = h("div", { id: "recommended" });
  // On a phone the list is below the fold, so its first item stays in sight while one rates.
  const peek = h("button", { class: "peek primary", hidden: true, onclick: () => jumpTo(heading) });
  const load = latestOnly(results, waiting, signal);
  let targets = null;
  let rows = [];

  function waiting() {
    basis.hidden = peek.hidden = true;
    return skeleton();
  }

  function show(answer, cancel) {
    const personal = answer.basis !== "popular";
    const [first] = answer.items;
    basis.hidden = false;
    basis.classList.toggle("good", personal);
    basis.textContent = basisOf(answer);
    peek.hidden = !personal || !first;
    peek.textContent = status.textContent = first ? `Top in ${targets}: ${nameOf(first)}` : "";
    rows = answer.items.map((entry) => resultRow(entry, answer, trial, cancel));
    const elements = rows.map(({ element }) => element);
    fill(results, caption(trial, answer), first ? h("ol", { class: "rows" }, elements) : nothingLeft(trial));
  }

  function refresh() {
    const [path, body] = trial.request;
    const named = listed([body.target].flat());
    if (targets !== named) fill(results, waiting());
    [targets, rows] = [named, []];
    heading.textContent = `Recommended in ${targets}`;
    load((cancel) => post(path, { ...body, k: PAGE }, cancel), {
      done: show,
      failed(error) {
        basis.hidden = peek.hidden = true;
        const retry = error.status === 422 ? null : refresh; // a bad rule stays bad
        fill(results, error.status === 409 ? noModel(`There is no model of ${targets} yet`) : failure(error, retry));
      },
    });
  }

  trial.watch(refresh, signal);
  trial.onLook(() => {
    load.again();
    // A rule's attribute, such as stock, can change while the list stays the same.
    if (trial.options.where.length || trial.options.max_per.length) rows.forEach((row) => row.describe());
  }, signal);
  const parts = [h("header", {}, heading, basis), optionsPanel(trial, signal), status, results];
  return [peek, h("section", { class: "card results", "aria-labelledby": heading.id }, parts)];
}

function jumpTo(heading) {
  heading.focus({ preventScroll: true });
  heading.closest("section").scrollIntoView();
}

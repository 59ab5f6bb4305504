// The target's list. It is shown as soon as it comes, and its reasons and categories follow.

import { get, post } from "../api.js";
import { fill, h } from "../dom.js";
import { listed } from "../format.js";
import { latestOnly } from "../latest.js";
import { failure, noModel, notice, skeleton } from "../notices.js";
import { chips, itemName, nameOf } from "./items.js";
import { reasonFor } from "./reasons.js";
import { predictedRating } from "./scales.js";

const PAGE = 10;

export function resultsPanel(trial, signal) {
  const heading = h("h2", { id: "results-heading", tabindex: -1 });
  const basis = h("span", { class: "badge", hidden: true });
  const status = h("p", { class: "unseen", role: "status" });
  const results = h("div", { id: "recommended" });
  // On a phone the list is below the fold, so its first item stays in sight while one rates.
  const peek = h("button", { class: "peek primary", hidden: true, onclick: () => jumpTo(heading) });
  const load = latestOnly(results, waiting, signal);
  const categories = new Map();
  let target = null;

  function waiting() {
    basis.hidden = peek.hidden = true;
    return skeleton();
  }

  function show(answer, question, cancel) {
    const personal = answer.basis === "personal";
    const [first] = answer.items;
    basis.hidden = false;
    basis.classList.toggle("good", personal);
    basis.textContent = personal ? `Personal, from ${listed(answer.sources)}` : "Popular with everyone";
    peek.hidden = !personal || !first;
    peek.textContent = status.textContent = first ? `Top in ${answer.target}: ${nameOf(first)}` : "";
    const rows = answer.items.map((entry) =>
      row(entry, trial.scaleOf(answer.target), {
        categories: categoriesOf(answer.target, entry.item, categories, cancel),
        reason: reasonFor(entry, answer, question, trial, cancel),
      }),
    );
    fill(results, caption(trial, answer), rows.length ? h("ol", { class: "rows" }, rows) : nothingLeft());
  }

  function refresh() {
    const { question } = trial;
    if (target !== question.target) fill(results, waiting());
    target = question.target;
    heading.textContent = `Recommended in ${target}`;
    load((cancel) => post("recommend", { ...question, k: PAGE }, cancel), {
      done: (answer, cancel) => show(answer, question, cancel),
      failed(error) {
        basis.hidden = peek.hidden = true;
        fill(
          results,
          error.status === 409 ? noModel(`There is no model of ${target} yet`) : failure(error, refresh),
        );
      },
    });
  }

  trial.watch(refresh, signal);
  const top = h("header", {}, heading, basis);
  return [peek, h("section", { class: "card results", "aria-labelledby": heading.id }, top, status, results)];
}

function row(entry, scale, later) {
  const kinds = h("span", { class: "details" });
  const reason = h("p", { class: "reason" });
  // The list stands without either, so a failure only leaves its place empty.
  later.categories.then(
    (names) => fill(kinds, chips(names)),
    () => {},
  );
  later.reason.then(
    (words) => fill(reason, words),
    () => {},
  );
  const line = h("div", { class: "line" }, itemName(entry), kinds);
  const top = h("div", { class: "entry" }, line, predictedRating(entry.rating, scale));
  return h("li", {}, h("div", { class: "words" }, top, reason));
}

async function categoriesOf(domain, item, known, signal) {
  const key = `${domain} ${item}`;
  if (!known.has(key)) {
    const [found] = (await get("items", { domain, search: item, k: 1 }, signal)).items;
    known.set(key, found?.item === item ? found.categories : []);
  }
  return known.get(key);
}

function caption(trial, { basis, target }) {
  const hasRatings = trial.ratings.some(({ domain }) => trial.everyDomain || domain === trial.source);
  if (hasRatings && basis === "popular") {
    return notice(
      "These ratings do not move this list",
      `Either their items are too rare or new for the model, or ${trial.source} tells it nothing of ${target}: `,
      ["that takes users with the same id in both. ", h("a", { href: "#domains" }, "Domains"), " shows which."],
    );
  }
  const order = "In order of likely interest";
  return h(
    "p",
    { class: "caption muted" },
    trial.scaleOf(target) ? `${order}, with the predicted rating.` : `${order}.`,
  );
}

function nothingLeft() {
  return notice(
    "Nothing is left to recommend",
    "Every item is already rated or is hidden. Clear some ratings.",
  );
}

function jumpTo(heading) {
  heading.focus({ preventScroll: true });
  heading.closest("section").scrollIntoView();
}

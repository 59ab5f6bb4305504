// Finds items of the source domain, each with a way to rate it or to put it in the basket.

import { get } from "../api.js";
import { code, fill, h, refill, whenChanged } from "../dom.js";
import { count, counted, number } from "../format.js";
import { latestOnly } from "../latest.js";
import { failure, notice, skeleton } from "../notices.js";
import { chips, itemName, moreButton, nameOf } from "./items.js";
import { ratingControl } from "./scales.js";

const PAGE = 10;
const MOST = 1000; // that the API gives
const TYPING_MS = 120;
const LONGEST_CATEGORY = 256;

export function searchPanel(trial, signal) {
  const heading = h("h2", { id: "search-heading" });
  const input = h("input", {
    type: "search",
    maxlength: LONGEST_CATEGORY,
    placeholder: "Search by title, id or category",
    autocomplete: "off",
    oninput: () => search(PAGE, TYPING_MS),
  });
  const status = h("p", { class: "unseen", role: "status" });
  const results = h("div", { id: "found" });
  const load = latestOnly(results, skeleton, signal);
  let [domain, scale, rows] = [null, null, []];

  function search(wanted = PAGE, delay = 0) {
    const text = input.value.replace(/\p{Cc}/gu, " ").trim();
    const query = { domain, search: text, k: Math.min(wanted + 1, MOST) }; // one more tells if there are more
    load((cancel) => get("items", query, cancel), {
      delay,
      done({ items }) {
        rows = items.slice(0, wanted).map((entry) => row(trial, domain, scale, entry));
        const elements = rows.map(({ element }) => element);
        refill(
          results,
          rows.length ? h("ul", { class: "rows" }, elements) : nothing(text),
          items.length > wanted && moreButton("Show more items", () => search(10 * wanted)),
          items.length === MOST && h("p", { class: "muted small" }, `These are the first ${count(MOST)}.`),
        );
        status.textContent = `${counted(rows.length, "item")} shown`;
        showRatings();
      },
      failed: (error) =>
        fill(
          results,
          failure(error, () => search(wanted)),
        ),
    });
  }

  function showRatings() {
    for (const { show } of rows) show();
  }

  const startAfresh = whenChanged((chosen) => {
    if (domain !== chosen.domain) input.value = "";
    ({ domain, scale } = chosen);
    heading.textContent = `${scale ? "Rate" : "Pick"} in ${domain}`;
    input.ariaLabel = `Search ${domain}`;
    fill(results, skeleton());
    search();
  });
  trial.watch(() => {
    startAfresh({ domain: trial.source, scale: trial.isBasket ? null : trial.scaleOf(trial.source) });
    showRatings();
  }, signal);
  trial.onLook(load.again, signal);

  const top = h("header", {}, heading);
  return h("section", { class: "card", "aria-labelledby": heading.id }, top, input, status, results);
}

function row(trial, domain, scale, entry) {
  const control = ratingControl(scale, nameOf(entry), (rating) =>
    rating === undefined ? trial.unrate(domain, entry.item) : trial.rate(domain, entry, rating),
  );
  const id = entry.title ? h("bdi", { class: "muted" }, entry.item) : null;
  const stored = h("span", { class: "muted" }); // the control has no step for some values, such as 4.5 stars
  const details = h("div", { class: "details" }, chips(entry.categories), id, stored);
  function show() {
    const found = trial.ratingOf(domain, entry.item);
    control.show(found);
    const value = found && (found.event ?? (found.rating === null ? "seen" : number(found.rating)));
    stored.textContent = found && !found.given ? `stored: ${value}` : "";
  }
  const words = h("div", { class: "words" }, itemName(entry), details);
  return { element: h("li", {}, words, control.element), show };
}

function nothing(text) {
  if (!text) return notice("There are no items to show", "Add ratings with ", code("cdlcca import"), ".");
  return notice(
    "Nothing matches",
    "Try fewer words, or an id. Titles come from ",
    code("cdlcca import-items"),
    ".",
  );
}

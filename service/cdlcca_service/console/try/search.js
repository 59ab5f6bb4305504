// Finds items of the source domain, each with a way to rate it.

import { get } from "../api.js";
import { code, fill, h } from "../dom.js";
import { counted } from "../format.js";
import { latestOnly } from "../latest.js";
import { failure, notice, skeleton } from "../notices.js";
import { chips, itemName, nameOf } from "./items.js";
import { ratingControl } from "./scales.js";

const PAGE = 10;
const TYPING_MS = 120;
const LONGEST_CATEGORY = 256;

export function searchPanel(trial, signal) {
  const heading = h("h2", { id: "search-heading" });
  const input = h("input", {
    type: "search",
    maxlength: LONGEST_CATEGORY,
    placeholder: "Search by title, id or category",
    autocomplete: "off",
    oninput: () => search(TYPING_MS),
  });
  const status = h("p", { class: "unseen", role: "status" });
  const results = h("div", { id: "found" });
  const load = latestOnly(results, skeleton, signal);
  let domain = null;
  let rows = [];

  function search(delay = 0) {
    const text = input.value.replace(/\p{Cc}/gu, " ").trim();
    load((cancel) => find(domain, text, cancel), {
      delay,
      done(items) {
        rows = items.map((entry) => row(trial, domain, entry));
        fill(
          results,
          rows.length
            ? h(
                "ul",
                { class: "rows" },
                rows.map(({ element }) => element),
              )
            : nothing(text),
        );
        status.textContent = `${counted(items.length, "item")} shown`;
        showRatings();
      },
      failed: (error) =>
        fill(
          results,
          failure(error, () => search()),
        ),
    });
  }

  function showRatings() {
    for (const { show } of rows) show();
  }

  trial.watch(() => {
    if (domain === trial.source) return showRatings();
    domain = trial.source;
    heading.textContent = `${trial.scaleOf(domain) ? "Rate" : "Pick"} in ${domain}`;
    input.ariaLabel = `Search ${domain}`;
    input.value = "";
    fill(results, skeleton());
    search();
  }, signal);

  const top = h("header", {}, heading);
  return h("section", { class: "card", "aria-labelledby": heading.id }, top, input, status, results);
}

async function find(domain, text, signal) {
  const ask = async (filter) => (await get("items", { domain, k: PAGE, ...filter }, signal)).items;
  const items = await ask({ search: text });
  return items.length || !text ? items : ask({ category: text });
}

function row(trial, domain, entry) {
  const control = ratingControl(trial.scaleOf(domain), nameOf(entry), (rating) =>
    rating === undefined ? trial.unrate(domain, entry.item) : trial.rate(domain, entry, rating),
  );
  const id = entry.title ? h("bdi", { class: "muted" }, entry.item) : null;
  const details = h("div", { class: "details" }, chips(entry.categories), id);
  return {
    element: h("li", {}, h("div", { class: "words" }, itemName(entry), details), control.element),
    show: () => control.show(trial.givenTo(domain, entry.item)),
  };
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

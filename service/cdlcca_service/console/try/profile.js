// The ratings that the answer is made from: a stored user's, and those given here.

import { h, refill } from "../dom.js";
import { count, counted, listed } from "../format.js";
import { itemName, nameOf } from "./items.js";
import { shownRating } from "./scales.js";
import { userPicker } from "./user-picker.js";

const SHOWN = 50;

export function profilePanel(trial, signal) {
  const heading = h("h2", { id: "profile-heading", tabindex: -1 });
  const clear = () => {
    trial.startOver();
    heading.focus(); // the button itself goes
  };
  const startOver = h("button", { class: "quiet", onclick: clear }, "Clear");
  const body = h("div", { id: "profile" });

  trial.watch(() => {
    heading.textContent = trial.user === null ? "Your ratings" : `Ratings by ${trial.user}`;
    startOver.hidden = trial.user === null && !trial.hasGiven;
    const all = trial.ratings;
    const elsewhere = all.filter(({ domain }) => domain !== trial.source);
    const used = trial.everyDomain ? all : all.filter(({ domain }) => domain === trial.source);
    refill(
      body,
      elsewhere.length > 0 && otherDomains(trial, elsewhere),
      used.length ? ratingList(trial, used) : h("p", { class: "hint" }, invitation(trial)),
    );
  }, signal);

  const top = h("header", {}, heading, startOver);
  return h(
    "section",
    { class: "card profile", "aria-labelledby": heading.id },
    top,
    body,
    userPicker(trial, signal),
  );
}

function invitation({ user, source }) {
  if (user !== null)
    return `This user has no ratings in ${source}. Rate a few items for them, or try another.`;
  return `None in ${source} yet. Rate two or three items, and the list follows at once.`;
}

function otherDomains(trial, ratings) {
  const onchange = (event) => trial.choose({ everyDomain: event.target.checked });
  const domains = listed(new Set(ratings.map(({ domain }) => domain)));
  return h(
    "label",
    { class: "check" },
    h("input", { type: "checkbox", checked: trial.everyDomain, "data-focus": "every domain", onchange }),
    `Also use ${counted(ratings.length, "rating")} in ${domains}`,
  );
}

function ratingList(trial, ratings) {
  const more = ratings.length - SHOWN;
  return h(
    "ul",
    { class: "rows", tabindex: 0, "aria-label": "Ratings in use" },
    ratings.slice(0, SHOWN).map((entry, place) => row(trial, entry, place)),
    more > 0 && h("li", { class: "muted" }, `and ${count(more)} more`),
  );
}

function row(trial, entry, place) {
  const { domain, item, rating, given } = entry;
  const where = domain !== trial.source && h("span", { class: "muted" }, domain);
  const details = h("div", { class: "details" }, shownRating(rating, trial.scaleOf(domain)), where);
  const remove = {
    class: "quiet remove",
    "aria-label": `Remove ${nameOf(entry)}`,
    "data-focus": `remove ${place}`,
    onclick: () => trial.unrate(domain, item),
  };
  return h(
    "li",
    {},
    h("div", { class: "words" }, itemName(entry), details),
    given && h("button", remove, "×"),
  );
}

// What the answer is made from: a stored user's ratings and those given here, or else the basket.

import { firstClick, h, refill } from "../dom.js";
import { count, counted, listed } from "../format.js";
import { itemName, moreButton, nameOf } from "./items.js";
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
  let [user, shown] = [null, SHOWN];

  function showMore() {
    shown *= 10;
    show();
  }

  function show() {
    if (user !== trial.user) [user, shown] = [trial.user, SHOWN];
    const scrolled = body.querySelector(".rows")?.scrollTop ?? 0;
    heading.textContent = titleOf(trial);
    startOver.hidden = trial.user === null && !trial.hasGiven;
    const all = trial.ratings;
    const elsewhere = all.filter(({ domain }) => !trial.isBasket && domain !== trial.source);
    const used = trial.everyDomain || trial.isBasket ? all : all.filter(({ domain }) => domain === trial.source);
    refill(
      body,
      elsewhere.length > 0 && otherDomains(trial, elsewhere),
      used.length ? ratingList(trial, used.slice(0, shown)) : h("p", { class: "hint" }, invitation(trial)),
      used.length > shown && moreButton(`Show more of all ${count(used.length)}`, showMore),
    );
    body.querySelector(".rows")?.scrollTo(0, scrolled);
  }

  trial.watch(show, signal);
  const top = h("header", {}, heading, startOver);
  return h(
    "section",
    { class: "card profile", "aria-labelledby": heading.id },
    top,
    body,
    userPicker(trial, signal),
  );
}

function titleOf({ user, isBasket }) {
  if (isBasket) return user === null ? "Your basket" : `Basket of ${user}`;
  return user === null ? "Your ratings" : `Ratings by ${user}`;
}

function invitation({ user, source, isBasket }) {
  if (isBasket) return "It is empty. Pick items of any domain, and the list shows what goes with them.";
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
  return h(
    "ul",
    { class: "rows", tabindex: 0, "aria-label": trial.isBasket ? "Items in the basket" : "Ratings in use" },
    ratings.map((entry, place) => row(trial, entry, place)),
  );
}

function row(trial, entry, place) {
  const { domain, item, rating, event, given } = entry;
  const where = domain !== trial.source && h("span", { class: "muted" }, domain);
  const value = event ?? (!trial.isBasket && shownRating(rating, trial.scaleOf(domain)));
  const details = h("div", { class: "details" }, value, where);
  const remove = {
    class: "quiet remove",
    "aria-label": `Remove ${nameOf(entry)}`,
    "data-focus": `remove ${place}`,
    onclick: firstClick(() => trial.unrate(domain, item)),
  };
  return h(
    "li",
    {},
    h("div", { class: "words" }, itemName(entry), details),
    given && h("button", remove, "×"),
  );
}

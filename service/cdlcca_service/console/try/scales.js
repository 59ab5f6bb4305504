// Giving and showing a rating on any scale: stars for 1 to 5, numbers for others, and a pick for none.

import { h, unseen } from "../dom.js";
import { counted, number } from "../format.js";

const MOST_STEPS = 20;
const LIKED_FROM = 0.7; // of the way up the scale, as in training's measurements
let groups = 0;

/** Returns the element, and `show(given)` to set it to a rating or to none. `onRate()` with nothing clears. */
export function ratingControl(scale, name, onRate) {
  if (!scale) return pickButton(name, onRate);
  return scale[0] === 1 && scale[1] === 5 ? starButtons(name, onRate) : stepMenu(scale, name, onRate);
}

export function shownRating(rating, scale, text = number(rating)) {
  if (!scale) return null;
  if (rating === null) return h("span", { class: "rating muted" }, "seen");
  const [low, high] = scale;
  if (high !== 5 || low < 0) {
    return h("span", { class: "rating" }, text, h("span", { class: "muted" }, ` / ${number(high)}`));
  }
  const stars = h("span", { class: "stars", "aria-hidden": "true", "--filled": `${rating * 20}%` });
  return h("span", { class: "rating" }, stars, text, unseen(" of 5"));
}

export function predictedRating(rating, scale) {
  if (rating === null || !scale) return null;
  const digits = scale[1] - scale[0] < 2 ? 2 : 1;
  const shown = shownRating(rating, scale, rating.toFixed(digits));
  shown.prepend(unseen("Predicted: "));
  return shown;
}

/** A middling rating shows an interest, and so can be a reason. It must not be called liking. */
export function verbFor({ rating, disliked }, scale) {
  if (disliked) return "disliked";
  if (!scale) return "picked";
  if (rating === null) return "saw";
  return rating >= scale[0] + LIKED_FROM * (scale[1] - scale[0]) ? "liked" : "rated";
}

function starButtons(name, onRate) {
  const group = `stars-${groups++}`;
  const inputs = [1, 2, 3, 4, 5].map((value) =>
    h("input", {
      type: "radio",
      name: group,
      "aria-label": counted(value, "star"),
      onchange: () => onRate(value),
    }),
  );
  return {
    element: h("div", { class: "star-buttons", role: "radiogroup", "aria-label": `Rate ${name}` }, inputs),
    show: (given) => inputs.forEach((input, place) => (input.checked = given?.rating === place + 1)),
  };
}

function stepMenu(scale, name, onRate) {
  const element = h(
    "select",
    {
      "aria-label": `Rate ${name}`,
      onchange: () => onRate(element.value ? Number(element.value) : undefined),
    },
    h("option", { value: "" }, "Rate…"),
    stepsDown(scale).map((value) => h("option", { value }, number(value))),
  );
  return { element, show: (given) => (element.value = given?.rating ?? "") };
}

function pickButton(name, onRate) {
  const onclick = () => onRate(element.ariaPressed === "true" ? undefined : null);
  const element = h("button", { "aria-label": `Pick ${name}`, onclick }, "Pick");
  return { element, show: (given) => (element.ariaPressed = String(Boolean(given))) };
}

/** Both ends, and round values between them: whole numbers if the ends are, and they give a choice. */
function stepsDown([low, high]) {
  const span = high - low;
  const power = 10 ** Math.floor(Math.log10(span / MOST_STEPS));
  const finest = [1, 5, 10].map((times) => times * power).find((step) => span / step <= MOST_STEPS);
  const step = Number.isInteger(low) && Number.isInteger(high) && span > 1 ? Math.max(finest, 1) : finest;
  const top = Math.floor(high / step);
  const round = Array.from({ length: MOST_STEPS + 1 }, (_, down) =>
    Number(((top - down) * step).toPrecision(12)),
  );
  return [high, ...round.filter((value) => low < value && value < high), low];
}

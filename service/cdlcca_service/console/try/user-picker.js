// Loads a stored user's ratings. The admin key can list ids; with the API key one has to be typed.

import { get, ifAdmin } from "../api.js";
import { fill, h } from "../dom.js";
import { latestOnly } from "../latest.js";
import { failure } from "../notices.js";

const SUGGESTED = 4;
const TYPING_MS = 120;

export function userPicker(trial, signal) {
  const input = h("input", {
    id: "user",
    placeholder: "User id",
    autocomplete: "off",
    autocapitalize: "off",
    maxlength: 256,
    required: true,
    oninput: () => suggest(TYPING_MS),
  });
  const suggestions = h("div", { class: "suggestions" });
  const outcome = h("div", { role: "status" });
  const loadIds = latestOnly(suggestions, () => "", signal);
  const loadUser = latestOnly(outcome, () => hint("Loading…"), signal);
  let domain = null;

  function suggest(delay = 0) {
    const query = { domain, search: input.value, k: SUGGESTED };
    loadIds((cancel) => ifAdmin(get("admin/users", query, cancel)), {
      delay,
      done(answer) {
        if (!answer) fill(suggestions, hint("Type a whole id. Listing users needs the admin key."));
        else
          fill(
            suggestions,
            answer.users.map((user) => h("button", { onclick: () => pick(user) }, user)),
          );
      },
      failed: () => fill(suggestions), // they are a convenience, and the other panels report an outage
    });
  }

  /** A user who `isLoaded` keeps the ratings given here, and only their stored ones are read again. */
  function pick(user, isLoaded = false) {
    loadUser((cancel) => get("ratings", { user }, cancel), {
      done({ ratings }) {
        fill(
          outcome,
          !ratings.length && hint(`No ratings are stored for “${user}”. Ids must match exactly.`),
        );
        if (isLoaded) {
          if (trial.user === user) trial.useStored(ratings);
        } else if (ratings.length) trial.become(user, ratings);
        else if (trial.user !== null) trial.become(null, []);
        isLoaded = true;
      },
      failed: (error) => fill(outcome, failure(error)),
    });
  }

  trial.watch(() => {
    if (domain === trial.source) return;
    domain = trial.source;
    suggest();
  }, signal);

  if (trial.user !== null) pick(trial.user, true);
  trial.onLook(() => trial.user !== null && loadUser.again(), signal);

  const onsubmit = (event) => {
    event.preventDefault();
    pick(input.value.trim());
  };
  return h(
    "div",
    { class: "user-picker" },
    h("label", { for: input.id }, "Or try a stored user"),
    h("form", { onsubmit }, input, h("button", {}, "Load")),
    suggestions,
    outcome,
  );
}

const hint = (text) => h("p", { class: "muted small" }, text);

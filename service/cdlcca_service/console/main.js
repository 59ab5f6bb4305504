// Chooses what the page shows: the form that asks for a key, or the view that the fragment names.

import { onKeyRefused } from "./api.js";
import { h } from "./dom.js";
import { domainsView } from "./domains/view.js";
import { currentKey, forgetKey, takeKeyFromAddress } from "./key.js";
import { keyForm } from "./key-form.js";
import { latestOnly } from "./latest.js";
import { modelsView } from "./models/view.js";
import { failure } from "./notices.js";
import { Trial } from "./try/trial.js";
import { tryView } from "./try/view.js";

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const forget = document.querySelector("#forget");

let trial = new Trial(); // outlives its view, so that a look at another page loses no ratings
const views = new Map([
  ["#try", (signal) => tryView(trial, signal)],
  ["#domains", domainsView],
  ["#models", modelsView],
]);
const load = latestOnly(main, () => h("p", { class: "muted" }, "Loading…"));

function show(complaint) {
  takeKeyFromAddress();
  const hasKey = Boolean(currentKey());
  const page = views.has(location.hash) ? location.hash : "#try";
  nav.hidden = forget.hidden = !hasKey;
  for (const link of nav.children) {
    link.ariaCurrent = link.hash === page ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.textContent} · cdlcca`;
  }
  const view = hasKey ? views.get(page) : async () => keyForm(complaint, () => show());
  load(view, {
    done(content) {
      main.replaceChildren(content);
      if (!hasKey) main.querySelector("input").focus();
      else if (document.activeElement === document.body) main.focus({ preventScroll: true });
    },
    failed: (error) => main.replaceChildren(failure(error, () => show())),
  });
}

function askForKey(complaint) {
  forgetKey();
  show(complaint);
}

onKeyRefused(() =>
  askForKey("The service does not know that key. Check that it is whole, and is this service’s."),
);
forget.addEventListener("click", () => {
  trial = new Trial();
  askForKey();
});
addEventListener("hashchange", () => show());
show();

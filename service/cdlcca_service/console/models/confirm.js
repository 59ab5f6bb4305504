// Asks before changing which model answers, since every user of the service sees the change.

import { code, h } from "../dom.js";

export function confirmChange(model, active, place) {
  const answer = (value, label, kind) =>
    h("button", { class: kind, onclick: () => dialog.close(value) }, label);
  const dialog = h(
    "dialog",
    { class: "card", "aria-labelledby": "question" },
    h("h2", { id: "question" }, `Change the model of ${model.target}?`),
    h("p", {}, code(model.model), " will answer every request within two seconds. You can change back."),
    h(
      "p",
      { class: "muted" },
      active?.pinned && "This ends the pin. ",
      "The next retraining replaces it, unless you pin it.",
    ),
    h("div", { class: "actions" }, answer("", "Cancel"), answer("yes", "Serve this model", "primary")),
  );
  place.after(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

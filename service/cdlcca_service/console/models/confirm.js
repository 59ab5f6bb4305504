// Asks before a change that every user of the service would see.

import { code, h } from "../dom.js";

/** Resolves to whether `verb` was chosen. Fields in the `content` must be valid for that. */
export function ask(question, content, verb) {
  const onsubmit = (event) => {
    event.preventDefault();
    dialog.close("yes");
  };
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const dialog = h(
    "dialog",
    { class: "card", "aria-labelledby": "question" },
    h("h2", { id: "question" }, question),
    h(
      "form",
      { class: "stack", onsubmit },
      content,
      h("div", { class: "actions" }, cancel, h("button", { class: "primary" }, verb)),
    ),
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}

export function confirmActivation(model, active) {
  const content = [
    h("p", {}, code(model.model), " will answer every request within two seconds. You can change back."),
    model.held_back && h("p", { class: "complaint" }, `Its training held it back: ${model.held_back}.`),
    h(
      "p",
      { class: "muted" },
      active?.pinned && "This ends the pin. ",
      "The next retraining replaces it, unless you pin it.",
    ),
  ];
  return ask(`Change the model of ${model.target}?`, content, "Serve this model");
}

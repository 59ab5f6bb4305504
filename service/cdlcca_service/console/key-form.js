// Asks for a key.

import { code, h } from "./dom.js";
import { keepKey } from "./key.js";

const DEMO_PORT = "8000";

export function keyForm(complaint, onKey) {
  const input = h("input", {
    type: "password",
    required: true,
    autocomplete: "off",
    "aria-invalid": complaint && "true",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    keepKey(input.value);
    onKey();
  };
  return h(
    "form",
    { class: "card key-form", onsubmit },
    h("h1", {}, "Open the console"),
    h(
      "p",
      { class: "muted" },
      "Paste the admin key. If this is the demo, ",
      code(`cdlcca demo --keys${location.port === DEMO_PORT || !location.port ? "" : ` --port ${location.port}`}`),
      " prints it. For any other service, run ",
      code("cdlcca keys"),
      " where that runs.",
    ),
    h("label", { class: "field" }, "Key", input),
    complaint && h("p", { class: "complaint", role: "alert" }, complaint),
    h("button", { class: "primary" }, "Open"),
    h(
      "p",
      { class: "muted small" },
      "It is kept for this tab only. The API key is enough to try recommendations.",
    ),
  );
}

// Empty and failing states. Each says what to do next.

import { code, h } from "./dom.js";

export function notice(title, ...advice) {
  return h("div", { class: "notice" }, h("strong", {}, title), h("p", {}, advice));
}

export function noDomains() {
  return notice(
    "There are no domains yet",
    [
      "Add ratings with ",
      code("cdlcca import book books.csv"),
      ", run ",
      code("cdlcca train"),
      ", and this page follows. ",
    ],
    ["To look around first, run ", code("cdlcca demo"), "."],
  );
}

export function noModel(title) {
  return notice(
    title,
    "Train one under ",
    h("a", { href: "#models" }, "Models"),
    ", or run ",
    code("cdlcca train"),
    ".",
  );
}

export function needsAdminKey(what) {
  return notice(`${what} needs the admin key`, "This tab has the API key. Choose “Forget key”, and give the other.");
}

export function failure(error, retry) {
  if (error.status === 403) return needsAdminKey("This page");
  const element =
    error.status === 0
      ? notice(
          "The service is not answering",
          "Check that ",
          code("cdlcca serve"),
          " is running and can be reached.",
        )
      : notice(
          error.status === 503 ? "The service cannot answer just now" : "That did not work",
          error.message,
        );
  element.classList.add("bad");
  element.role = "alert";
  if (retry) element.append(h("button", { onclick: retry }, "Try again"));
  return element;
}

export function skeleton() {
  return h(
    "div",
    { class: "skeleton", "aria-hidden": "true" },
    Array.from({ length: 6 }, () => h("div")),
  );
}

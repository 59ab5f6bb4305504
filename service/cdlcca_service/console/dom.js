// Builds elements. A string only ever becomes a text node, so no title can be read as HTML.

/** Attributes and children that are null, undefined or false are left out. `onclick` and the like listen. */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (!isGiven(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--"))
      element.style.setProperty(name, value); // the policy bars `style="…"`
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(isGiven));
  return element;
}

/**
 * As `fill`, but the focus goes on to the new element with the same `data-focus`, or else to `element`. A child
 * that moves some of the old elements must be given as a function, since moving one takes its focus away.
 */
export function refill(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(
    element,
    children.map((child) => (typeof child === "function" ? child() : child)),
  );
  if (!focused) return;
  const heirs = [...element.querySelectorAll("[data-focus]")];
  const heir = heirs.find((each) => each.dataset.focus === focused.dataset.focus);
  if (!heir) element.tabIndex = -1;
  (heir ?? element).focus({ preventScroll: true });
}

/** Calls `show` only with a value that differs from the last, so that nothing is rebuilt under the pointer. */
export function whenChanged(show) {
  let shown = null;
  return (value) => {
    const before = shown;
    shown = JSON.stringify(value);
    if (shown !== before) show(value);
  };
}

/** Ignores the second half of a double click, which may land on whatever the first has put in its place. */
export const firstClick = (listener) => (event) => event.detail <= 1 && listener(event);

/** `options` are pairs of a value and its text. The choice stays, if it is still among them. */
export function setOptions(select, options) {
  const [chosen, values] = [select.value, options.map(([value]) => value)];
  if (String([...select.options].map(({ value }) => value)) === String(values) && select.length) return;
  fill(
    select,
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

export const code = (text) => h("code", {}, text);

export const unseen = (text) => h("span", { class: "unseen" }, text);

export function pageHeading(title, subtitle, badge, controls) {
  const words = h("div", {}, h("h1", {}, title), badge, h("p", { class: "muted" }, subtitle));
  return h("div", { class: "page-heading" }, words, controls);
}

/** A table that scrolls sideways where it must, by keyboard too. */
export function table(label, headings, rows, kind) {
  const head = h(
    "thead",
    {},
    h(
      "tr",
      {},
      headings.map((text) => h("th", { scope: "col" }, text)),
    ),
  );
  const whole = h("table", { class: kind }, head, h("tbody", {}, rows));
  return h("div", { class: "scroller", role: "region", "aria-label": label, tabindex: 0 }, whole);
}

function isGiven(value) {
  return value !== null && value !== undefined && value !== false;
}

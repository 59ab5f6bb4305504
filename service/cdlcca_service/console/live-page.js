// A page that follows the service for as long as it is open, and says so when it has lost touch.

import { fill, h, pageHeading, refill } from "./dom.js";
import { latestOnly } from "./latest.js";
import { failure, noDomains } from "./notices.js";
import { syntheticBadge } from "./synthetic.js";

export const POLL_MS = 5000;

/**
 * `read(signal)` gives the service's state, which has its `domains`. `build(look, state)` is called once there
 * is a domain, and gives the page's `controls`, its `body` and `show(state)`. `look()` reads the state at once.
 */
export async function livePage({ title, subtitle, read, build, interval = () => POLL_MS }, signal) {
  const first = await read(signal);
  const badge = syntheticBadge(signal);
  const [controls, outage, empty, body] = [h("div"), h("div"), noDomains(), h("div", { class: "stack" })];
  const load = latestOnly(outage, () => outage.firstChild ?? "", signal);
  let content = null;
  let nextLook = null;

  function show(state) {
    const hasDomains = state.domains.length > 0;
    fill(outage);
    badge.show(state.domains);
    empty.hidden = hasDomains;
    controls.hidden = body.hidden = !hasDomains;
    if (hasDomains && !content) {
      content = build(look, state);
      fill(controls, content.controls);
      fill(body, content.body);
    }
    if (hasDomains) content.show(state);
    nextLook = setTimeout(lookIfSeen, interval(state));
  }

  function lostTouch(error) {
    const warning = failure(error, look);
    warning.querySelector("p").append(" What this page shows may be out of date.");
    if (outage.textContent !== warning.textContent) refill(outage, warning); // or a screen reader would repeat it
    nextLook = setTimeout(lookIfSeen, POLL_MS);
  }

  function look() {
    clearTimeout(nextLook);
    return load(read, { done: show, failed: lostTouch });
  }

  function lookIfSeen() {
    if (!document.hidden && !signal.aborted) look();
  }

  document.addEventListener("visibilitychange", lookIfSeen, { signal });
  show(first);
  const heading = pageHeading(title, subtitle, badge.element, controls);
  return h("div", { class: "stack" }, heading, outage, empty, body);
}

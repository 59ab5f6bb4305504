// "Models": retraining, and each target's history. It follows the service for as long as it is open.

import { get, post } from "../api.js";
import { h, pageHeading, refill } from "../dom.js";
import { latestOnly } from "../latest.js";
import { failure, noDomains } from "../notices.js";
import { syntheticBadge } from "../synthetic.js";
import { confirmChange } from "./confirm.js";
import { historyOf } from "./history.js";
import { isUnderWay, jobPanel } from "./job.js";

const SUBTITLE = "Every version that is kept. A gain is in NDCG@10 over the popular list, on held-out users.";
const BUSY_POLL_MS = 500;
const IDLE_POLL_MS = 5000;

export async function modelsView(signal) {
  const [{ domains }, first] = await Promise.all([get("domains", {}, signal), readState(signal)]);
  const heading = (controls) => pageHeading("Models", SUBTITLE, syntheticBadge(domains, signal), controls);
  if (!domains.length) return h("div", {}, heading(), noDomains());

  const [outage, refusal, histories] = [h("div"), h("div"), h("div", { class: "stack" })];
  const job = jobPanel();
  const load = latestOnly(outage, () => outage.firstChild ?? "", signal);
  let shownModels = null;
  let nextLook = null;

  function show({ models, latestJob }) {
    outage.replaceChildren();
    job.show(latestJob, models);
    if (shownModels !== JSON.stringify(models)) {
      shownModels = JSON.stringify(models);
      refill(
        histories,
        domains.map(({ name }) => historyOf(name, models, activate)),
      );
    }
    nextLook = setTimeout(look, isUnderWay(latestJob) ? BUSY_POLL_MS : IDLE_POLL_MS);
  }

  function look() {
    clearTimeout(nextLook);
    load(readState, {
      done: show,
      failed(error) {
        refill(outage, failure(error, look));
        nextLook = setTimeout(look, IDLE_POLL_MS);
      },
    });
  }

  async function change(path, body) {
    refusal.replaceChildren();
    try {
      await post(path, body);
    } catch (error) {
      if (error.status || !outage.firstChild) refusal.replaceChildren(failure(error));
      refusal.scrollIntoView({ block: "nearest" });
    }
    look();
  }

  async function activate(model, active, pin = false) {
    if (model.active || (await confirmChange(model, active, histories))) {
      await change(`admin/models/${encodeURIComponent(model.model)}/activate`, { pin });
    }
  }

  show(first);
  const form = retrainForm(domains, (target) => change("admin/retrain", target ? { target } : {}));
  return h("div", { class: "stack" }, heading(form), outage, refusal, job.element, histories);
}

/** The job is read first, so that one which is over is never shown without its models. */
async function readState(signal) {
  const { jobs } = await get("admin/jobs", {}, signal);
  let latestJob = jobs.find(({ state }) => state === "running") ?? jobs[0];
  // Asking for one job is what makes the service notice that its trainer has died.
  if (isUnderWay(latestJob)) latestJob = await get(`admin/jobs/${latestJob.job}`, {}, signal);
  return { latestJob, ...(await get("admin/models", {}, signal)) };
}

function retrainForm(domains, onRetrain) {
  const target = h(
    "select",
    { "aria-label": "What to retrain" },
    h("option", { value: "" }, "Every domain"),
    domains.map(({ name }) => h("option", {}, name)),
  );
  const button = h("button", { class: "primary", onclick: () => onRetrain(target.value) }, "Retrain");
  return h("div", { class: "controls" }, target, button);
}

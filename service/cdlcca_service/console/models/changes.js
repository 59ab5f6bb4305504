// What "Models" can change. Each change is checked against the service first, and says so if it fails.

import { ApiError, get, send } from "../api.js";
import { fill, h } from "../dom.js";
import { notice } from "../notices.js";
import { confirmActivation } from "./confirm.js";
import { askForSplit, confirmEnd, experimentPath } from "./experiment.js";
import { isUnderWay } from "./job.js";

/** Returns the `outcome` element that tells of a failure, and a function for each change. */
export function changes(look) {
  const outcome = h("div");
  let isBusy = false;

  /** `check()` reads from the service, so if that fails it is certain that nothing was sent. */
  async function change(what, check, request) {
    if (isBusy) return;
    isBusy = true;
    fill(outcome);
    let wasSent = false;
    try {
      await check();
      wasSent = true;
      await send(...request);
    } catch (error) {
      const isUnknown = wasSent && (error.status === 0 || error.status >= 500);
      const failed = notice(`${what} ${isUnknown ? "may not have been" : "was not"} done`, error.message);
      failed.classList.add("bad");
      failed.role = "alert";
      fill(outcome, failed).scrollIntoView({ block: "nearest" });
    }
    await look();
    isBusy = false;
  }

  async function activate(model, active, { what, pin = false }) {
    if (!model.active && !(await confirmActivation(model, active))) return;
    const path = `admin/models/${encodeURIComponent(model.model)}/activate`;
    const check = async () => {
      const { models } = await get("admin/models");
      const now = models.find((each) => each.model === active?.model);
      if (now?.pinned && !active.pinned && !pin) refuse(`${now.model} has been pinned meanwhile.`);
    };
    await change(what, check, ["POST", path, { pin, if_active: active?.model ?? "" }]);
  }

  function retrain(target) {
    const check = async () => {
      if ((await get("admin/jobs")).jobs.some(isUnderWay)) refuse("Another is under way already.");
    };
    return change("The retraining", check, ["POST", "admin/retrain", target ? { target } : {}]);
  }

  async function startExperiment(target, versions) {
    const split = await askForSplit(target, versions);
    const request = ["PUT", experimentPath(target), split];
    if (split) await change("Starting the experiment", () => checkExperiment(target), request);
  }

  async function endExperiment({ target, started }) {
    if (!(await confirmEnd(target))) return;
    const request = ["DELETE", experimentPath(target)];
    await change("Ending the experiment", () => checkExperiment(target, started), request);
  }

  return { outcome, activate, retrain, startExperiment, endExperiment };
}

async function checkExperiment(target, started) {
  const { experiments } = await get("admin/experiments");
  if (experiments.find((each) => each.target === target)?.started !== started) {
    refuse(`An experiment on ${target} has been started or ended meanwhile.`);
  }
}

function refuse(reason) {
  throw new ApiError(409, reason);
}

// A target's experiment: the questions that start and end it, and its read-out.

import { get } from "../api.js";
import { code, fill, h, table } from "../dom.js";
import { count, gain, interval, moment, share } from "../format.js";
import { latestOnly } from "../latest.js";
import { failure } from "../notices.js";
import { ask } from "./confirm.js";

const POPULAR = "popular";

export const experimentPath = (target) => `admin/experiments/${encodeURIComponent(target)}`;

/** Resolves to the `control` and the `share` that were chosen, or to null. */
export async function askForSplit(target, versions) {
  const others = versions.filter((model) => !model.active && !model.error);
  const control = h(
    "select",
    {},
    h("option", { value: POPULAR }, "The popular list"),
    others.map(({ model }) => h("option", {}, model)),
  );
  const users = h("input", { type: "number", min: 0.1, max: 99.9, step: 0.1, value: 10, required: true });
  const content = [
    h("p", {}, "Some users will get the control’s lists, and the rest the active model’s."),
    h("label", { class: "field" }, "Control", control),
    h("label", { class: "field" }, "Users who get the control, in percent", users),
    h("p", { class: "muted" }, "Choose the last day now, and act on that day’s read-out."),
  ];
  if (!(await ask(`Start an experiment on ${target}?`, content, "Start"))) return null;
  return { control: control.value, share: Math.round(10 * users.valueAsNumber) / 1000 };
}

export function confirmEnd(target) {
  const words = "Everyone will get the active model again. The read-out goes too, so note it first.";
  return ask(`End the experiment on ${target}?`, h("p", {}, words), "End it");
}

/** Counting reads every user, so it is done once and on request, and not at each look. */
export function experimentPanel(experiment, onEnd, signal) {
  const { target, control, started } = experiment;
  const figures = h("div", { class: "read-out", role: "status" });
  const load = latestOnly(figures, () => h("p", {}, "Counting…"), signal);
  const recount = () =>
    load((cancel) => get(experimentPath(target), {}, cancel), {
      done: (found) => fill(figures, readOut(found)),
      failed: (error) => fill(figures, failure(error)),
    });
  const button = (verb, onclick) =>
    h("button", { "data-focus": `${verb} ${target}`, "aria-label": `${verb}: ${target}`, onclick }, verb);
  recount();
  return h(
    "div",
    { class: "notice experiment" },
    h("strong", {}, "An experiment is running"),
    h(
      "p",
      {},
      `Since ${moment(started)}, ${share(experiment.share)} of users get `,
      control === POPULAR ? "the popular list" : code(control),
      ".",
    ),
    figures,
    h("div", { class: "actions" }, button("Count again", recount), button("End the experiment", onEnd)),
  );
}

function readOut({ target, arms, lift, verdict }) {
  const rows = Object.entries({ Active: arms.active, Control: arms.control }).map(([arm, { users, picks }]) =>
    h("tr", {}, h("th", { scope: "row" }, arm), h("td", {}, count(users)), h("td", {}, count(picks))),
  );
  const bounds = lift.low === null || lift.high === null ? "no interval yet" : `95% interval ${interval(lift)}`;
  return [
    table(`Arms of ${target}`, ["Arm", "Users", "Picks"], rows),
    h(
      "p",
      {},
      h("b", {}, `Verdict: ${verdict}. `),
      lift.mean !== null && `The active model’s lift in picks a user is ${gain(lift.mean)} (${bounds}). `,
      `Counted at ${moment(Date.now())}. The interval is for one look, on a day chosen beforehand.`,
    ),
  ];
}

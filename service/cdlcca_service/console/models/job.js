// The retraining that is under way, or else how the last one ended.

import { code, fill, h } from "../dom.js";
import { counted, listed, moment, percent } from "../format.js";

const PATIENCE_MS = 5000; // a trainer claims a job well within this

export const isUnderWay = (job) => job?.state === "queued" || job?.state === "running";

export function jobPanel() {
  const title = h("strong", { role: "status" });
  const aside = h("span", { class: "muted" });
  const bar = h("progress", { max: 1, "aria-label": "Retraining" });
  const advice = h("p");
  const element = h("section", { id: "job", hidden: true }, h("header", {}, title, aside), bar, advice);
  let phase = null;
  let phaseBegan = 0; // by this browser's clock, which need not agree with the service's

  function show(job, models) {
    element.hidden = !job;
    if (!job) return;
    if (phase !== `${job.job} ${job.state}`) [phase, phaseBegan] = [`${job.job} ${job.state}`, Date.now()];
    const [heading, words] = describe(job, models, Date.now() - phaseBegan > PATIENCE_MS);
    element.className = `notice job ${{ failed: "bad", done: "good" }[job.state] ?? ""}`;
    if (title.textContent !== heading) title.textContent = heading; // or a screen reader would repeat it
    aside.textContent = job.state === "running" ? percent(job.progress) : moment(job.updated);
    bar.hidden = !isUnderWay(job);
    bar.value = job.progress;
    fill(advice, words);
  }

  return { element, show };
}

function describe(job, models, isLate) {
  switch (job.state) {
    case "queued":
      return [
        "Waiting for a trainer",
        isLate && [
          "None has taken the job. If the service runs with ",
          code("--no-trainer"),
          ", start ",
          code("cdlcca worker"),
          ".",
        ],
      ];
    case "running":
      return ["Retraining", "The active models go on answering meanwhile."];
    case "failed":
      return ["The last retraining failed", [job.error, " Put that right, and retrain."]];
    default:
      return ["The last retraining is done", outcome(job, models)];
  }
}

function outcome(job, models) {
  const pinned = new Set(models.filter((model) => model.pinned).map(({ target }) => target));
  const idle = models.filter(({ model, active }) => job.models.includes(model) && !active);
  const targets = (some) => listed(some.map(({ target }) => target));
  const heldBack = targets(idle.filter((model) => model.held_back));
  const behindPin = targets(idle.filter((model) => !model.held_back && pinned.has(model.target)));
  return [
    `It made ${counted(job.models.length, "model")}.`,
    heldBack && ` That of ${heldBack} was held back, for the reason below.`,
    behindPin && ` A pinned model still answers for ${behindPin}: activate the new one below to replace it.`,
  ];
}

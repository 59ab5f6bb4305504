// "Models": retraining, and each target's standing, experiment and history.

import { get } from "../api.js";
import { firstClick, h, refill, setOptions, whenChanged } from "../dom.js";
import { livePage, POLL_MS } from "../live-page.js";
import { changes } from "./changes.js";
import { experimentPanel } from "./experiment.js";
import { historyOf } from "./history.js";
import { isUnderWay, jobPanel } from "./job.js";
import { standing } from "./standing.js";

const SUBTITLE = "Every version that is kept. A gain is in NDCG@10, on ratings that its training held out.";
const BUSY_POLL_MS = 500;

export function modelsView(signal) {
  const page = {
    title: "Models",
    subtitle: SUBTITLE,
    read: stateReader(),
    build: (look) => build(changes(look), signal),
    interval: ({ latestJob }) => (isUnderWay(latestJob) ? BUSY_POLL_MS : POLL_MS),
  };
  return livePage(page, signal);
}

function stateReader() {
  let state = null;
  let readAt = 0;
  return async function read(signal) {
    // The job is read first, so that one which is over is never shown without its models.
    const { jobs } = await get("admin/jobs", {}, signal);
    let latestJob = jobs.find((job) => job.state === "running") ?? jobs[0];
    // Asking for one job is what makes the service notice that its trainer has died.
    if (isUnderWay(latestJob)) latestJob = await get(`admin/jobs/${latestJob.job}`, {}, signal);
    // The domains' sizes are costly to count, so they are not read at a job's pace.
    const hasDomains = isUnderWay(latestJob) && performance.now() - readAt < POLL_MS;
    const paths = ["admin/models", "admin/experiments", ...(state && hasDomains ? [] : ["domains"])];
    const parts = await Promise.all(paths.map((path) => get(path, {}, signal)));
    if (paths.includes("domains")) readAt = performance.now();
    state = Object.assign({}, state, { latestJob }, ...parts);
    return state;
  };
}

function build(change, signal) {
  const [job, form, cards] = [jobPanel(), retrainForm(change.retrain), h("div", { class: "stack" })];
  let panels = new Map(); // by experiment, so that a new look keeps each read-out

  const showCards = whenChanged(({ names, models, experiments }) => {
    const before = panels;
    panels = new Map();
    const panelOf = (experiment) => {
      const key = JSON.stringify(experiment);
      const onEnd = () => change.endExperiment(experiment);
      return panels.set(key, before.get(key) ?? experimentPanel(experiment, onEnd, signal)).get(key);
    };
    refill(cards, () =>
      names.map((name) => {
        const experiment = experiments.find(({ target }) => target === name);
        const versions = models.filter(({ target }) => target === name);
        return card(name, versions, experiment && panelOf(experiment), change);
      }),
    );
  });

  function show({ domains, models, experiments, latestJob }) {
    const names = domains.map(({ name }) => name);
    job.show(latestJob, models);
    form.show(names, isUnderWay(latestJob));
    showCards({ names, models, experiments });
  }

  return { controls: form.element, body: [change.outcome, job.element, cards], show };
}

function card(target, versions, experiment, change) {
  const start = {
    class: "quiet",
    "data-focus": `experiment ${target}`,
    "aria-label": `Start an experiment: ${target}`,
    onclick: () => change.startExperiment(target, versions),
  };
  const canStart = !experiment && versions.some((model) => model.active);
  return h(
    "section",
    { class: "card", "aria-label": target },
    h("header", {}, h("h2", {}, target), canStart && h("button", start, "Start an experiment")),
    standing(versions),
    experiment,
    historyOf(target, versions, change.activate),
  );
}

function retrainForm(onRetrain) {
  const target = h("select", { "aria-label": "What to retrain" });
  const onclick = firstClick(() => button.ariaDisabled !== "true" && onRetrain(target.value));
  const button = h("button", { class: "primary", onclick }, "Retrain");
  function show(names, isBusy) {
    setOptions(target, [["", "Every domain"], ...names.map((name) => [name, name])]);
    button.ariaDisabled = String(isBusy); // unlike `disabled`, this leaves it the focus
  }
  return { element: h("div", { class: "controls" }, target, button), show };
}

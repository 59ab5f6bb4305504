// The rules and the variety of the list, under the names that the API has for them.

import { code, h } from "../dom.js";
import { listed } from "../format.js";

const TYPING_MS = 400; // so that half a rule is seldom sent

export function optionsPanel(trial, signal) {
  const choose = (name, value) => trial.choose({ options: { ...trial.options, [name]: value } });
  const field = (name, words, control) => h("label", { class: "field" }, h("span", {}, code(name), " ", words), control);

  function rules(name, words, placeholder) {
    let typing = null;
    const oninput = () => {
      clearTimeout(typing);
      const lines = box.value.split("\n").map((line) => line.trim());
      typing = setTimeout(() => choose(name, lines.filter(Boolean)), TYPING_MS);
    };
    const box = h("textarea", { rows: 2, placeholder, spellcheck: "false", autocapitalize: "off", oninput });
    box.value = trial.options[name].join("\n");
    return field(name, words, box);
  }

  function slider(name, words) {
    const shown = h("span", { "aria-hidden": "true" }, trial.options[name]);
    const input = h("input", {
      type: "range",
      min: 0,
      max: 1,
      step: 0.1,
      value: trial.options[name],
      oninput: () => (shown.textContent = input.value),
      onchange: () => choose(name, input.valueAsNumber),
    });
    return field(name, words, h("span", { class: "controls" }, input, shown));
  }

  const summary = h("summary");
  trial.watch(() => {
    const used = Object.keys(trial.options).filter((name) => trial.options[name].length ?? trial.options[name]);
    summary.textContent = `Rules and variety${used.length ? `: ${listed(used)}` : ""}`;
  }, signal);
  return h(
    "details",
    { class: "options" },
    summary,
    h(
      "div",
      {},
      rules("where", "One rule a line", "stock>0\nregion=EU|UK"),
      rules("max_per", "One limit a line", "brand:2"),
      slider("diversity", "Less alike"),
      slider("novelty", "Less popular"),
    ),
  );
}

/** The attributes that the rules name, in lower case. */
export function ruledAttributes({ where, max_per: limits }) {
  const names = [...where.map((rule) => rule.split(/[<>!=]/)[0]), ...limits.map((rule) => rule.replace(/:[^:]*$/, ""))];
  return new Set(names.map((name) => name.trim().toLowerCase()));
}

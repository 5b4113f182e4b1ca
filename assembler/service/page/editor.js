// The files and the blueprint. Its TOML is the truth, and the form edits that through the server.

import { post } from "./api.js";
import { $, button, choice, element, paragraphs, redraw, reporting, save, table } from "./dom.js";

const KINDS = "count share sum mean information expected_score include exclude enemies together".split(" ");
const OBJECTIVES = ["", "entropy", "information", "maximin", "target", "none"];

export const work = { files: new Map(), toml: "", lock: new Set(), ban: new Set(), edited: false, onchange() {}, onopen() {} };
let seen = { data: null, matches: {}, columns: [] };
let conflict = null;
let pending = Promise.resolve();

export const settled = () => pending;

// Edits go one after another, each on the text that the one before it left.
export function inspect(settings = () => ({})) {
  const step = pending.then(async () => {
    const sent = work.toml;
    const found = await post("inspect", sent, work.files, { settings: JSON.stringify(settings()) });
    if (work.toml !== sent) return;
    seen = found;
    work.edited = true;
    work.toml = found.toml ?? sent;
    draw();
  });
  pending = step.catch(() => {});
  return step;
}

export async function open(files, toml = "") {
  Object.assign(work, { files: new Map(files), toml, lock: new Set(), ban: new Set() });
  conflict = null;
  work.onopen();
  await inspect();
  work.edited = false;
}

async function upload() {
  for (const file of $("#upload").files) {
    const text = file.name.toLowerCase().endsWith(".toml") ? await file.text() : null;
    if (text !== null && !/^\s*\[abilities[.\]]/m.test(text)) work.toml = text;
    else work.files.set(file.name, new Blob([await file.arrayBuffer()]));
  }
  $("#upload").value = "";
  await inspect();
}

// `comma` says what one between two digits is, where the field tells: "decimal" or "list".
function parsed(text, comma = text.includes(";") ? "decimal" : null) {
  const plain = comma === "decimal" ? text.replace(/,(?=\d)/g, ".") : text;
  const parts = plain.split(/[,;\s]+/).filter(Boolean).map(Number);
  if (!parts.length) return null;
  if (parts.some(Number.isNaN)) return text;
  if (!comma && /\d,\d/.test(text)) {
    throw new Error(`The comma in '${text}' could mean two things. Write decimals with a point, and lists as in -1, 0.5, 2.`);
  }
  return parts.length > 1 ? parts : parts[0];
}

const bound = (text) => parsed(text, /^-?[1-9]\d{0,2},\d{3}$/.test(text) ? null : "decimal");

function field(label, value, change, { size = 6, values = null } = {}) {
  const properties = { ariaLabel: label, value: [value ?? ""].flat().join(", ") };
  properties.onchange = reporting((event) => {
    const text = event.target.value.trim();
    return inspect(() => change(text));
  });
  return values ? choice([...new Set([...values, properties.value])], properties) : element("input", { ...properties, size });
}

function general({ objective = {}, ...data }) {
  const labelled = (label, ...rest) => element("label", {}, label, field(label, ...rest));
  const file = (label, key) => labelled(label, data[key], (text) => ({ [key]: text || null }), { values: ["", ...work.files.keys()] });
  const numbers = (label, key, value, size) => labelled(label, value, (text) => ({ [key]: parsed(text, key === "length" ? "list" : undefined) }), { size });
  const curve = ["information", "maximin", "target"];
  const kind = (text) => ({
    "objective.kind": text || null,
    "objective.theta": curve.includes(text) && !objective.column ? (objective.theta ?? [0]) : null,
    "objective.target": text === "target" ? objective.target : null,
  });
  return [
    file("Pool", "pool"), file("Ability model", "model"), file("Passages", "stimuli"),
    file("Attributes", "attributes"), file("Constraint table", "constraints"),
    numbers("Length", "length", data.length, 6), numbers("Forms", "forms", data.forms, 4),
    labelled("Objective", objective.kind, kind, { values: OBJECTIVES }),
    ...(curve.includes(objective.kind) ? [numbers("Theta", "objective.theta", objective.theta, 10)] : []),
    ...(objective.kind === "target" ? [numbers("Target", "objective.target", objective.target, 10)] : []),
  ];
}

function ruleRow(rule, at) {
  const kindOf = (one) => KINDS.find((key) => key in one) ?? "count";
  const edit = (change) => (text) => {
    const rules = structuredClone(seen.data.rule);
    const changed = { ...rules[at], ...change(text, rules[at]) };
    rules[at] = Object.fromEntries(Object.entries(changed).filter(([, value]) => value !== null));
    return { rule: rules };
  };
  const cell = (label, value, change, options) => field(`${label} of rule ${at + 1}`, value, edit(change), options);
  const number = (key) => cell(key, rule[key], (text) => ({ [key]: bound(text) }), { size: 3 });
  const subject = (kind, text) => (["information", "expected_score"].includes(kind) ? (parsed(text) ?? 0) : text || "true");
  return [
    cell("name", rule.name, (text) => ({ name: text || null }), { size: 11 }),
    cell("kind", kindOf(rule), (text, old) => ({ [kindOf(old)]: null, [text]: subject(text, String(old[kindOf(old)])) }), { values: KINDS }),
    cell("subject", String(rule[kindOf(rule)] ?? ""), (text, old) => ({ [kindOf(old)]: subject(kindOf(old), text) }), { size: 22 }),
    cell("per", rule.per, (text) => ({ per: text || null }), { values: ["", ...seen.columns.map((column) => column.name)] }),
    number("min"), number("max"), number("weight"),
    element("span", { className: "actions" }, `${seen.matches[rule.name] ?? "?"} ${rule.unit === "stimulus" ? "passages" : "items"}`,
      conflict?.conflict.includes(rule.name) ? element("div", { className: "flag" }, "in conflict") : null),
    button("×", () => inspect(() => ({ rule: seen.data.rule.filter((_, other) => other !== at) })), `Remove rule ${at + 1}`),
  ];
}

function drawRules(rules) {
  const header = ["name", "kind", "condition, column or theta", "for each", "least", "most", "soft weight", "matches", ""];
  const grid = table(header, rules.map(ruleRow));
  rules.forEach((rule, at) => grid.tBodies[0].rows[at].classList.toggle("conflicting", !!conflict?.conflict.includes(rule.name)));
  redraw($("#rules"), ...(rules.length ? [grid] : []));
}

function draw() {
  // What is being typed when an earlier edit comes back must survive it.
  const { ariaLabel, value, tagName } = document.activeElement;
  const remove = (name) => () => (work.files.delete(name), inspect());
  redraw($("#files"), ...[...work.files.keys()].map((name) => element("li", {}, `${name} `, button("×", remove(name), `Remove ${name}`))));
  $("#editor").hidden = $("#launch").hidden = false;
  $("#columns").hidden = !seen.columns.length;
  $("#columns summary").textContent = `${seen.items} items, with ${seen.columns.length} columns`;
  const columns = seen.columns.map((each) => [each.name, each.role, each.distinct, each.values.filter(Boolean).join(", ")]);
  $("#columns div").replaceChildren(table(["column", "role", "different values", "such as"], columns));
  Object.assign($("#fault"), { hidden: !seen.error, textContent: seen.error });
  if ($("#toml").value !== work.toml) $("#toml").value = work.toml;
  redraw($("#general"), ...(seen.data ? general(seen.data) : []));
  drawRules(seen.data?.rule ?? []);
  if (tagName === "INPUT" && ariaLabel && ariaLabel === document.activeElement.ariaLabel) {
    const input = Object.assign(document.activeElement, { onblur: () => input.value !== stored && input.onchange({ target: input }) });
    const stored = input.value;
    input.value = value;
  }
  $("#conflict").hidden = !conflict;
  work.onchange();
}

export function showConflict(result, runAgain) {
  conflict = result?.status === "infeasible" ? result : null;
  draw();
  if (!conflict) return;
  const relax = async () => {
    const settings = {};
    for (const change of result.relaxation) {
      const [, mark, item] = change.name.match(/^(lock|ban) (.*)$/s) ?? [];
      if (!work[mark]?.delete(item)) Object.assign(settings, change.settings);
    }
    await inspect(() => settings);
    await runAgain();
  };
  const changes = result.relaxation.map(({ name, group, change }) => `${name}${group ? ` (${group})` : ""}: ${change}`);
  const offer = changes.length ? [...paragraphs([`The smallest change: ${changes.join("; ")}.`]), button("Make this change and run", relax)] : [];
  $("#conflict").replaceChildren(...paragraphs([result.explanation]), ...offer);
  $("#conflict").focus();
}

function editAs(toml) {
  [$("#as-form").ariaPressed, $("#as-toml").ariaPressed] = [!toml, toml];
  [$("#form-view").hidden, $("#toml").hidden] = [toml, !toml];
}

function withNewRule() {
  const rules = seen.data?.rule ?? [];
  let number = rules.length + 1;
  while (rules.some((rule) => rule.name === `rule ${number}`)) number++;
  return { rule: [...rules, { name: `rule ${number}`, count: "true" }] };
}

$("#upload").onchange = reporting(upload);
$("#as-form").onclick = () => editAs(false);
$("#as-toml").onclick = () => editAs(true);
$("#toml").oninput = () => (work.toml = $("#toml").value);
$("#toml").onchange = reporting(() => inspect());
$("#add-rule").onclick = reporting(() => inspect(withNewRule));
$("#save").onclick = () => pending.then(() => save(new Blob([work.toml]), "blueprint.toml"));

// Starts runs, follows them, and lists them.

import { call, download, get, post } from "./api.js";
import { $, actions, button, choice, element, redraw, reporting, table } from "./dom.js";
import { open, settled, showConflict, work } from "./editor.js";
import { showResult, showSwap } from "./results.js";

const EARLIER = "earlier result.json";
const FIELDS = {
  time_limit: { label: "Time limit (s)", number: true },
  seed: { label: "Seed", number: true },
  vary: { label: "Vary, as in length=20,25,30", size: 24 },
  by: { label: "By column" },
  kind: { label: "Kind", values: ["dina", "dino", "acdm", "gdina"] },
  form: { label: "Forms file", file: true },
  responses: { label: "Responses", file: true },
  items: { label: "Items", file: true },
  model: { label: "Ability graph", file: true },
};
const OPTIONS = {
  assemble: "time_limit seed", sweep: "vary time_limit seed", bank: "time_limit", evaluate: "form",
  check: "form responses by", detect: "responses items by", calibrate: "responses items kind model", score: "responses",
};
let current = null;

function drawOptions() {
  const before = options();
  const labels = OPTIONS[$("#command").value].split(" ").map((name) => {
    const { label, file, values, size = 6 } = FIELDS[name];
    const properties = { name, ariaLabel: label, value: before[name] ?? values?.[0] ?? "" };
    const control = file || values ? choice(values ?? ["", ...work.files.keys()], properties) : element("input", { ...properties, size });
    return element("label", {}, label, control);
  });
  redraw($("#options"), ...labels);
  const marks = ["lock", "ban"].flatMap((mark) => [...work[mark]].map((item) =>
    element("li", {}, `${mark} ${item} `, button("×", () => (work[mark].delete(item), drawOptions()), `Undo ${mark} ${item}`))));
  redraw($("#marks"), ...marks);
}

function options() {
  const filled = [...document.querySelectorAll("#options [name]")].filter((control) => control.value.trim());
  return Object.fromEntries(filled.map(({ name, value }) => [name, FIELDS[name].number && !isNaN(value) ? Number(value) : value]));
}

const marks = () => ({ lock: [...work.lock], ban: [...work.ban] });

async function follow(id) {
  Object.assign($("#cancel"), { hidden: false, onclick: reporting(() => call(`runs/${id}/cancel`, { method: "POST" })) });
  try {
    for (let wait = 0; ; wait = 0.5) {
      const run = await get(`runs/${id}?wait=${wait}`);
      $("#progress").textContent = run.progress ?? `The run is ${run.state}.`;
      if (run.state === "failed") throw new Error(run.error);
      if (run.state === "done" || run.state === "cancelled") return run.result ? run : null;
    }
  } finally {
    $("#cancel").hidden = true;
    await listRuns();
  }
}

async function launch(command, given, extra = []) {
  await settled();
  work.edited = false;
  $("#progress").textContent = "Sending…";
  const files = command === "compare" ? extra : new Map([...work.files, ...extra]);
  const toml = ["compare", "detect", "calibrate"].includes(command) ? "" : work.toml;
  const started = post("runs", toml, files, { command, options: JSON.stringify(given) });
  return follow((await started.finally(() => ($("#progress").textContent = ""))).id);
}

const earlier = async () => [[EARLIER, await download(current.id, "files", "result.json")]];

function show(run) {
  if (!run) return;
  if (run.result.attributes && run.result.forms?.length) current = run;
  showResult(run, { mark, swap, adopt });
  if (run.command === "assemble") showConflict(run.result, runChosen);
}

async function runChosen() {
  const command = $("#command").value;
  const given = { ...options(), ...(["assemble", "sweep"].includes(command) ? marks() : {}) };
  const onShownForms = ["check", "evaluate"].includes(command) && !given.form && current;
  show(await launch(command, onShownForms ? { ...given, form: EARLIER } : given, onShownForms ? await earlier() : []));
}

function mark(kind, item) {
  const plain = (name) => name.replace(/^\d+:/, "");
  const opposite = work[kind === "lock" ? "ban" : "lock"];
  for (const other of opposite) if (plain(other) === plain(item)) opposite.delete(other);
  work[kind].add(item);
  drawOptions();
  $("#progress").textContent = `Run again to ${kind} ${item}.`;
}

async function swap(form, item) {
  const own = (name) => (current.result.forms.length > 1 ? `${form}:${name}` : name);
  const lock = [...work.lock].filter((name) => name !== own(item));
  const run = await launch("swap", { ...marks(), lock, form: EARLIER, replace: own(item) }, await earlier());
  if (!run) return;
  showSwap(run, async (coming) => {
    mark("ban", own(item));
    const given = { ...marks(), lock: [...work.lock, ...coming.map(own)], start_from: EARLIER };
    show(await launch("assemble", given, await earlier()));
  });
}

async function restore(run, side, names) {
  const files = new Map(await Promise.all(names.map(async (name) => [name, await download(run.id, side, name)])));
  const blueprint = (side === "inputs" && (run.options.blueprint ?? run.options.source)) || "blueprint.toml";
  const toml = await files.get(blueprint)?.text();
  for (const name of [blueprint, EARLIER]) files.delete(name);
  await open(files, toml);
}

async function adopt(run) {
  await restore(run, "files", run.files.filter((name) => /\.(csv|toml)$/.test(name)));
  $("#command").value = "assemble";
  drawOptions();
  $("#run").focus();
}

async function reopen(id) {
  const run = await get(`runs/${id}`);
  if (run.command !== "compare") {
    if (work.edited && !confirm("Open this run in place of the blueprint that you have edited?")) return;
    await restore(run, "inputs", run.inputs);
    if (run.options.settings || run.options.without) {
      $("#alert").hidden = false;
      $("#alert").textContent = `This run also had options that the editor does not hold: ${JSON.stringify([run.options.settings, run.options.without].flat().filter(Boolean))}`;
    }
  }
  for (const kind of ["lock", "ban"]) work[kind] = new Set([run.options[kind] ?? []].flat());
  drawOptions();
  show(await follow(id));
}

async function listRuns() {
  const erase = (id) => async () => {
    if (confirm("Delete this run, with its files?")) await call(`runs/${id}`, { method: "DELETE" }).then(listRuns);
  };
  const rows = (await get("runs?limit=100")).map((run) => [
    run.state === "done" && ["assemble", "evaluate"].includes(run.command)
      ? element("input", { type: "checkbox", value: run.id, ariaLabel: `Compare ${run.id}` }) : "",
    new Date(run.created * 1000).toLocaleString(), run.command, run.state,
    actions(button("Open", () => reopen(run.id), `Open ${run.id}`), button("Delete", erase(run.id), `Delete ${run.id}`)),
    run.error ?? run.summary.slice(0, 2).join(" "),
  ]);
  redraw($("#runs"), rows.length ? table(["", "started", "job", "state", "", "outcome"], rows) : "None yet.");
  $("#compare").hidden = rows.length < 2;
}

async function compare() {
  const ticked = [...document.querySelectorAll("#runs :checked")].reverse();
  if (ticked.length !== 2) throw new Error("Tick exactly two runs.");
  const files = await Promise.all(ticked.map(async ({ value }) => [`${value}.json`, await download(value, "files", "result.json")]));
  show(await launch("compare", { first: files[0][0], second: files[1][0] }, files));
}

work.onopen = () => ((current = null), ($("#result").hidden = true));
work.onchange = $("#command").onchange = drawOptions;
$("#run").onclick = reporting(runChosen);
$("#compare").onclick = reporting(compare);
reporting(async () => {
  await listRuns();
  const examples = await get("examples");
  $("#example").append(...Object.keys(examples).map((value) => element("option", { value }, value.replace("_", " "))));
  $("#example").onchange = reporting(({ target }) => {
    const { "blueprint.toml": toml, ...files } = examples[target.value] ?? {};
    return toml && open(Object.entries(files).map(([name, text]) => [name, new Blob([text])]), toml);
  });
})();

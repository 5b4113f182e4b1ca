// A finished run: its sentences, files, forms and report.

import { download } from "./api.js";
import { $, actions, button, element, paragraphs, reporting, save, table } from "./dom.js";

const MOST_FORMS = 50;

function formTable(result, form, on) {
  const columns = result.attribute_names.flatMap((name, at) =>
    ["attribute", "abilities", "stimulus"].includes(result.columns[name]) ? [[name, at]] : []);
  const rows = form.items.map((item, at) => {
    const own = result.forms.length > 1 ? `${form.number}:${item}` : item;
    const marks = actions(
      button("Lock", () => on.mark("lock", own), `Lock ${item}`),
      button("Ban", () => on.mark("ban", item), `Ban ${item}`),
      button("Swap", () => on.swap(form.number, item), `Swap ${item}`));
    return [at + 1, item, marks, ...columns.map(([, column]) => result.attributes[item][column])];
  });
  const grid = element("div", { className: "scroll" }, table(["#", "id", "", ...columns.map(([name]) => name)], rows));
  return element("details", { open: form.number === 1 }, element("summary", {}, `Form ${form.number}: ${form.items.length} items`), grid);
}

export function showResult(run, on) {
  $("#result").hidden = false;
  $("#lead").replaceChildren(...paragraphs([...run.summary, ...(run.result.notes ?? [])]));
  const files = run.files.map((name) => button(name, async () => save(await download(run.id, "files", name), name), `Download ${name}`));
  if (run.files.includes("blueprint.toml")) files.push(button("Assemble from this bank", () => on.adopt(run)));
  $("#downloads").replaceChildren(...files);
  const forms = run.result.attributes && run.result.kind ? run.result.forms.slice(0, MOST_FORMS) : [];
  $("#forms").replaceChildren(...forms.map((form) => formTable(run.result, form, on)));
  const report = Object.assign($("#report"), { open: !forms.length && run.result.status !== "infeasible" });
  const frame = Object.assign($("#report iframe"), { srcdoc: "" });
  report.ontoggle = reporting(async () => {
    if (report.open && !frame.srcdoc) frame.srcdoc = await (await download(run.id, "files", "report.html")).text();
  });
  report.ontoggle();
  $("#result-title").focus();
}

export function showSwap(run, use) {
  const { candidates, attributes, attribute_names: names, exchange, replace } = run.result;
  const pick = (items) => () => ($("#swap").close(), use(items));
  const rows = candidates.slice(0, 20).map(({ item, objective, cost }) =>
    [button("Use", pick([item]), `Use ${item}`), item, objective, cost, ...attributes[item]]);
  const changes = exchange.map(({ form, removed, added }) => `Form ${form}: ${removed.join(", ")} out; ${added.join(", ")} in.`);
  const offer = rows.length ? [table(["", "id", "objective", "cost", ...names], rows)] : paragraphs(changes);
  if (changes.length) offer.push(button("Make this exchange", pick([])));
  $("#swap-title").textContent = `Replace ${replace}`;
  $("#swap div").replaceChildren(...paragraphs(run.summary), element("div", { className: "scroll" }, ...offer));
  $("#swap").showModal();
}

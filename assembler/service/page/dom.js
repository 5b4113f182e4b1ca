// Users' text only ever becomes text nodes and property values, never markup.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null));
  return node;
}

// Shows a failure, where an event handler would swallow it.
export const reporting = (action) => async (event) => {
  $("#alert").hidden = true;
  try {
    await action(event);
  } catch (error) {
    Object.assign($("#alert"), { hidden: false, textContent: error.message });
  }
};

export const button = (text, action, label = text) =>
  element("button", { type: "button", onclick: reporting(action), ariaLabel: label }, text);

export const actions = (...buttons) => element("span", { className: "actions" }, ...buttons);

export const paragraphs = (lines) => lines.map((line) => element("p", {}, line));

export const shown = (value) => (typeof value === "number" ? String(Number(value.toFixed(4))) : (value ?? ""));

export function choice(values, properties) {
  const node = element("select", {}, ...values.map((value) => element("option", { value }, value)));
  return Object.assign(node, properties);
}

export function table(header, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, shown(cell))));
  const body = element("tbody", {}, ...rows.map((cells) => line("td", cells)));
  return element("table", {}, element("thead", {}, line("th", header)), body);
}

// Keeps the keyboard's place when the control that holds it is drawn again.
export function redraw(holder, ...children) {
  const focused = holder.contains(document.activeElement) ? document.activeElement.ariaLabel : null;
  holder.replaceChildren(...children);
  [...holder.querySelectorAll("[aria-label]")].find((node) => focused && node.ariaLabel === focused)?.focus();
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

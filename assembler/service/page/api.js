import { $ } from "./dom.js";

let asking = null;

function askForToken() {
  asking ??= new Promise((resolve) => {
    $("#token").onclose = () => {
      sessionStorage.token = $("#token input").value.trim();
      asking = null;
      resolve();
    };
    $("#token").showModal();
  });
  return asking;
}

export async function call(path, options = {}) {
  const headers = sessionStorage.token ? { Authorization: `Bearer ${sessionStorage.token}` } : {};
  const response = await fetch(`api/${path}`, { ...options, headers });
  if (response.status === 401) return askForToken().then(() => call(path, options));
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(typeof detail === "string" ? detail : JSON.stringify(detail));
}

export const get = async (path) => (await call(path)).json();

export const download = async (run, side, name) => (await call(`runs/${run}/${side}/${encodeURIComponent(name)}`)).blob();

export async function post(path, toml, files, fields) {
  const body = new FormData();
  if (toml) body.append("blueprint", new Blob([toml]), "blueprint.toml");
  for (const [name, blob] of files) body.append("files", blob, name);
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  return (await call(path, { method: "POST", body })).json();
}

// The server's verbs. The token travels only in a header, so no other site can act with it.

export class SignedOut extends Error {}

async function ask(path, request) {
  const headers = { Authorization: `Bearer ${sessionStorage.token}`, "Content-Type": "application/json" };
  const response = await fetch(path, { method: request ? "POST" : "GET", headers, body: JSON.stringify(request) }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.status === 401) throw new SignedOut("The server does not know that token.");
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

export const send = async (verb, request) => (await ask(verb, request)).json();

export const health = async () => (await ask("health")).json();

export const query = async (text) => (await send("sql", { query: text })).result;

// A result as DuckDB shows it. Its rows are lists, because an object would put names such as 2024 first.
export async function shown(text, most) {
  const { result: [columns, ...rows], notices } = await send("sql", { query: text, max_rows: most, as_text: true });
  return { columns, rows, cut: notices.length > 0 };
}

export async function file(verb, request) {
  const { download } = await send(verb, request);
  return (await ask(`.${download}`)).blob();
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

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

// A JavaScript number would round a large id.
const exactly = (key, value, { source } = {}) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;

export async function send(verb, request) {
  return JSON.parse(await (await ask(verb, request)).text(), exactly);
}

export async function query(text, most) {
  const { result, notices } = await send("sql", { query: text, max_rows: most });
  return { rows: result, cut: notices.length > 0 };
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

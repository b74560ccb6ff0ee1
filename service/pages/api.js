// The server's verbs. The token travels only in a header, so no other site can act with it.

// Who is signed in, and what each verb takes.
export const session = {};
export const mayEdit = () => session.role !== "read";

// A team's token stays in its tab. The key of `roughmine ui` ends with that process, so other tabs may share it.
export const keptToken = () => sessionStorage.token ?? localStorage.key;

export async function signIn(token) {
  Object.assign(session, await (await ask("pages/session", undefined, token)).json());
  sessionStorage.token = session.key ?? token;
  if (session.key) localStorage.key = session.key;
}

export function forgetToken() {
  if (localStorage.key === keptToken()) localStorage.removeItem("key");
  sessionStorage.removeItem("token");
}

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const silence = () => new Refusal("The server does not answer. See that it is running, and try again.", 0);

function refusal(status, body) {
  if (status === 401) {
    dispatchEvent(new Event("refused"));
    return new Refusal("The server does not know that token.", status);
  }
  try {
    return new Refusal(JSON.parse(body).detail, status);
  } catch {
    // A proxy answers in HTML.
    return new Refusal(status === 413 ? "The file is larger than the server's proxy allows." : `The server answered with status ${status}.`, status);
  }
}

async function ask(path, request, token = keptToken()) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const response = await fetch(path, { method: request ? "POST" : "GET", headers, body: JSON.stringify(request) }).catch(() => {
    throw silence();
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export const get = async (path) => (await ask(path)).json();

// Gives the verb's `result` and `notices`.
export const send = async (verb, request = {}) => (await ask(verb.replace(" ", "/"), request)).json();

export const call = async (verb, request) => (await send(verb, request)).result;

export const query = (text) => call("sql", { query: text });

export const identifier = (name) => `"${name.replaceAll('"', '""')}"`;
export const literal = (text) => `'${text.replaceAll("'", "''")}'`;

// A result as DuckDB shows it. Its rows are lists, because an object would put names such as 2024 first.
export async function shown(text, most) {
  const { result: [columns, ...rows], notices } = await send("sql", { query: text, max_rows: most, as_text: true });
  return { columns, rows, isCut: notices.length > 0 };
}

// Gives what stands for the file in one verb. Unlike fetch, XMLHttpRequest tells how much has been sent.
export async function upload(file, onProgress) {
  await ask(`uploads/room?size=${file.size}`);
  const request = new XMLHttpRequest();
  request.open("POST", `uploads?${new URLSearchParams({ name: file.name })}`);
  request.setRequestHeader("Authorization", `Bearer ${keptToken()}`);
  request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  if (!request.status) throw new Refusal(`${file.name} could not be sent. It may be a folder, or have changed since it was chosen.`, 0);
  if (request.status !== 200) throw refusal(request.status, request.responseText);
  return JSON.parse(request.responseText);
}

// The answer of a verb that writes the file `out`, with that as a `blob`.
export async function written(verb, request) {
  const answer = await send(verb, request);
  return { ...answer, blob: await (await ask(`.${answer.download}`)).blob() };
}

const SAVING_MS = 60_000;

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

export const download = async (verb, request) => save((await written(verb, request)).blob, request.out);

// Elements are built from nodes and never from markup, so users' text stays text.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

export const number = (value) => value?.toLocaleString("en");
export const percent = (share) => share?.toLocaleString("en", { style: "percent", minimumFractionDigits: 1 });
export const moment = (text) => text && new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const link = (text, ...path) => element("a", { href: `#/${path.map(encodeURIComponent).join("/")}` }, text);
export const tag = (word) => element("span", { className: `tag ${word}` }, word);
export const hint = (text) => element("p", { className: "hint" }, text);
export const button = (text, onclick) => element("button", { className: "secondary", onclick }, text);
export const page = (title, about, ...children) =>
  element("div", { className: "page" }, element("h2", {}, title), hint(about), ...children);

// A column is its heading, a function from a row to its cell, and whether it holds numbers.
export function table(rows, columns, empty, className = "") {
  if (!rows.length) return element("div", { className: "card empty" }, hint(empty));
  const line = (cell, content) =>
    element("tr", {}, columns.map((column) => element(cell, { className: column[2] ? "number" : "" }, content(column))));
  const head = element("thead", {}, line("th", ([heading]) => heading));
  const body = element("tbody", {}, rows.map((row) => line("td", ([, cell]) => cell(row))));
  const whole = element("table", { className }, head, body);
  return element("div", { className: "card flush" }, element("div", { className: "scroll" }, whole));
}

const digits = (key, value) => (typeof value === "bigint" ? String(value) : value);

// The rows of any query, with `types` under their columns' names.
export function result(rows, types = new Map()) {
  const cell = (value) => {
    if (value === null) return element("span", { className: "null" }, "NULL");
    const text = typeof value === "object" ? JSON.stringify(value, digits) : String(value);
    return element("span", { title: text }, text);
  };
  const columns = (types.size ? [...types.keys()] : Object.keys(rows[0] ?? {})).map((name) => [
    [name, types.has(name) && element("small", {}, types.get(name))],
    (row) => cell(row[name]),
    rows.some((row) => ["number", "bigint"].includes(typeof row[name])),
  ]);
  return table(rows, columns, "No rows.", "result");
}

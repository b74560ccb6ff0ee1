// Elements are built from nodes and never from markup, so users' text stays text.

const MOST_COLUMNS = 100;

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat().filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

export const number = (value) => value?.toLocaleString("en");
export const percent = (share) => share?.toLocaleString("en", { style: "percent", minimumFractionDigits: 1 });
// In the reader's own zone, unless one is named.
export const moment = (text, timeZone) =>
  text && new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23", timeZone });
export const link = (text, ...path) => element("a", { href: `#/${path.map(encodeURIComponent).join("/")}` }, text);
export const tag = (word) => element("span", { className: `tag ${word}` }, word);
export const hint = (text) => element("p", { className: "hint" }, text);
export const button = (text, onclick) => element("button", { className: "secondary", onclick }, text);
export const page = (title, about, ...children) =>
  element("div", { className: "page" }, element("h2", {}, title), hint(about), ...children);

// A column is its heading, a function from a row to its cell, and whether it holds numbers.
// Without words for an `empty` table, its headings show. Rows that have a `key` keep their elements in an update.
export function table(rows, columns, { empty, className = "", key } = {}) {
  if (!rows.length && empty) return element("div", { className: "card empty" }, hint(empty));
  const line = (cell, content, properties = {}) =>
    element("tr", properties, columns.map((column) => element(cell, { className: column[2] ? "number" : "" }, content(column))));
  const head = element("thead", {}, line("th", ([heading]) => heading));
  const body = element("tbody", {}, rows.map((row) => line("td", ([, cell]) => cell(row), key && { id: key(row) })));
  const whole = element("table", { className }, head, body);
  return element("div", { className: "card flush" }, element("div", { className: "scroll" }, whole));
}

// The result of any query, with each column's type under its name. A wide one shows some columns at a time.
export function result({ columns, rows }, first = 0) {
  const cell = (text) => element("span", text === null ? { className: "null" } : {}, text ?? "NULL");
  const described = columns.slice(first, first + MOST_COLUMNS).map(({ name, type, is_number }, place) => [
    [name, element("small", {}, type)],
    (row) => cell(row[first + place]),
    is_number,
  ]);
  const end = first + described.length;
  const turn = (text, to) => button(text, () => whole.replaceWith(result({ columns, rows }, to)));
  const steps = [
    hint(`Columns ${number(first + 1)} to ${number(end)} of ${number(columns.length)}`),
    first > 0 && turn("Previous columns", first - MOST_COLUMNS),
    end < columns.length && turn("Next columns", end),
  ];
  const bar = columns.length > MOST_COLUMNS && element("div", { className: "bar" }, steps);
  const whole = element("div", {}, bar, table(rows, described, { className: "result" }));
  return whole;
}

// Makes `old` look like `fresh`, and keeps what has not changed, with its focus, selection and scroll.
export function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  const isContainer = old.nodeName === fresh.nodeName && ["DIV", "TABLE", "TBODY", "TR", "TD"].includes(old.nodeName);
  if (!isContainer || old.className !== fresh.className) return old.replaceWith(fresh);
  const [had, wanted] = [old, fresh].map((node) => [...node.childNodes]);
  const keyOf = (node, place) => node.id || place;
  const left = new Map(had.map((node, place) => [keyOf(node, place), node]));
  // A new row would move the button that is being pointed at.
  const isHeld = old.nodeName === "TBODY" && old.querySelector("button:hover");
  wanted.forEach((node, place) => {
    const own = left.get(keyOf(node, place));
    left.delete(keyOf(node, place));
    if (own) update(own, node);
    else if (!isHeld) old.insertBefore(node, old.childNodes[place] ?? null);
  });
  if (!isHeld) left.forEach((node) => node.remove());
}

// Whether the user agrees to an action.
export function confirmed(question, action) {
  const answer = (text, value, className) => element("button", { value, className }, text);
  const answers = element("form", { method: "dialog", className: "bar" }, answer("Keep it", "", "secondary"), answer(action, "yes", "primary"));
  const dialog = document.body.appendChild(element("dialog", { className: "card" }, element("p", {}, question), answers));
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes"))).finally(() => dialog.remove());
}

// A screen's address is #/PART/PART?NAME=VALUE.

export function href(...parts) {
  const search = typeof parts.at(-1) === "object" ? `?${new URLSearchParams(parts.pop())}` : "";
  return `#/${parts.map(encodeURIComponent).join("/")}${search}`;
}

export const go = (...parts) => location.assign(href(...parts));

// An address that was typed by hand may have a bare %.
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export function here() {
  const [path, search] = location.hash.split("?");
  return { parts: path.split("/").slice(1).map(decoded), search: Object.fromEntries(new URLSearchParams(search)) };
}

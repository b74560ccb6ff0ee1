// How figures are written. One that could not be counted is a dash.

const written = (options, ending = "") => {
  const format = new Intl.NumberFormat("en", options);
  return (value) => (value === null || value === undefined ? "–" : format.format(value) + ending);
};

export const number = written({ maximumFractionDigits: 0 });
export const amount = written({ maximumSignificantDigits: 4, maximumFractionDigits: 0, roundingPriority: "morePrecision" });
export const percent = written({ style: "percent", minimumFractionDigits: 1 });
export const wholePercent = written({ style: "percent" });
export const score = written({ minimumFractionDigits: 3 });
export const times = written({ minimumFractionDigits: 1, maximumFractionDigits: 1 }, "×");
export const hazard = written({ maximumSignificantDigits: 3 }, "×");

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

// In the reader's own zone, unless one is named.
export const moment = (text, timeZone) =>
  text && new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short", hourCycle: "h23", timeZone });

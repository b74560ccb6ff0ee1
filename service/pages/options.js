// The verbs' declared options, as the forms name them and send them.
import { session } from "./api.js";
import { capital } from "./format.js";

// Where an option's own name says too little.
const LABELS = {
  target: "Outcome",
  preset: "Kind of rules",
  positive: "Class of interest",
  flag: "Share of rows to flag",
  ignore: "Columns to leave out",
  where: "Only rows where",
  event: "Event column",
  time: "Time column",
  group: "Group column",
  weight: "Weight column",
  text: "Keep as text",
  number: "Read as numbers",
  missing: "Missing values",
  missing_in: "Missing values in a column",
  cron: "When",
  timezone: "Time zone",
  alert: "Alerts",
  into: "New table",
};

export const labelOf = (name) => LABELS[name] ?? capital(name.replaceAll("_", " "));
export const optionsOf = (verb) => session.verbs[verb].options;

const isEmpty = (value) => value === null || value === undefined || value === "" || (typeof value === "object" && !Object.keys(value).length);

// Those of the values that the verb takes, and that differ from its defaults.
export function chosen(verb, values) {
  const entries = optionsOf(verb).flatMap(({ name, kind, default: usual }) => {
    if (isEmpty(values[name])) return [];
    const value = ["whole", "number"].includes(kind) ? Number(values[name]) : values[name];
    return value === usual ? [] : [[name, value]];
  });
  return Object.fromEntries(entries);
}

// A flag in one of the server's sentences, and the word after it.
const FLAG = /(?<![\w'"-])--(no-)?([a-z][a-z-]*)(?= '([^']*)'| "([^"]*)"| ([\w-]+)|)/g;

// The options that a sentence names, each with where it does so.
export function mentions(text, options = Object.values(session.verbs ?? {}).flatMap((verb) => verb.options)) {
  return [...text.matchAll(FLAG)].flatMap(({ 0: flag, 1: no, 2: name, 3: single, 4: double, 5: word, index }) => {
    const option = options.find((option) => option.name === name.replaceAll("-", "_"));
    return option ? [{ option, flag, index, isOff: Boolean(no), quoted: single ?? double, word }] : [];
  });
}

const ANSWERS = {
  "date_order dmy": "The day comes first",
  "date_order mdy": "The month comes first",
  "decimal_mark point": "1,234.5: the point marks decimals",
  "decimal_mark comma": "1.234,5: the comma marks decimals",
  "header true": "The first row names the columns",
  "header false": "The first row is data",
  "quotes true": "Quotes enclose a cell",
  "quotes false": "Quotes are plain characters",
  "keep_footer true": "Keep those rows",
  "skip_rows 0": "Keep those rows",
  "replace true": "Replace the table",
  "append true": "Add the rows to it",
  "again true": "Add the rows again",
  "feed_check false": "Go on regardless",
};

// The answers that a refusal or a notice offers, each as a `label` and the `values` that it makes of these.
export function remedies(text, verb, values) {
  return mentions(text, optionsOf(verb)).flatMap(({ option: { name, kind, choices }, isOff, quoted, word }) => {
    if (kind === "list") return quoted ? [{ label: `${labelOf(name)}: ${quoted}`, values: { ...values, [name]: [...(values[name] ?? []), quoted] } }] : [];
    const value = kind === "switch" ? !isOff : choices?.includes(word) || /\d/.test(word) ? word : null;
    const label = ANSWERS[`${name} ${value}`] ?? `${labelOf(name)}: ${{ true: "yes", false: "no" }[value] ?? value}`;
    return value === null ? [] : [{ label, values: { ...values, [name]: value } }];
  });
}

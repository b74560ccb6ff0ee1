// Rules while they are edited. A draft is read from a run's text export, and written as text for the server to measure.

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const UPTO = String.raw`(?:${QUOTED}|[^"])+?`;
const RULE = new RegExp(String.raw`^IF (${UPTO}) THEN (${UPTO})(?: WITH (.*?))?  -- rule \d+`);
const OUTCOME = new RegExp(String.raw`^(${UPTO}) ([+-]?=) (.*)$`);
const BETWEEN = new RegExp(String.raw`^(${UPTO}) (<=?) (${UPTO}) (<=?) (${UPTO})$`);
const CONDITION = new RegExp(String.raw`^(${UPTO}) (?:(IS NOT NULL|IS NULL)|(not in|in) \{(.*)\}|(<=|>=|!=|<|>|=) (.*))$`);
const RATE = / WITH rate [^ "]+$/;
const BASE = /^((?:START|OTHERWISE) .*) = \S+$/;
const PLAIN = /^(?!.*(--|->|\b(if|then|and|or|not|in|is|null|with|forall|exists)\b))[\w.+:/%$&?-]+( [\w.+:/%$&?-]+)*$/i;

export const OPERATORS = [
  ["<", "is below"],
  ["<=", "is at most"],
  [">=", "is at least"],
  [">", "is above"],
  ["=", "is"],
  ["!=", "is not"],
  ["in", "is one of"],
  ["not in", "is none of"],
  ["IS NULL", "is missing"],
  ["IS NOT NULL", "is known"],
];

// How many values an operator takes.
export const arity = (operator) => (operator.endsWith("NULL") ? 0 : operator.endsWith("in") ? Infinity : 1);

const split = (text, separator) => [...text.matchAll(new RegExp(`(${UPTO})(?:${separator}|$)`, "gy"))].map(([, part]) => part);
const unquoted = (word) => (word.startsWith('"') ? JSON.parse(word) : word);
const quoted = (word) => (PLAIN.test(word) ? word : JSON.stringify(word));
const condition = (column, operator, values) => ({ column: unquoted(column), operator, values: values.map(unquoted) });

function readConditions(text) {
  const [, low, above, name, below, high] = text.match(BETWEEN) ?? [];
  if (name) return [condition(name, above.replace("<", ">"), [low]), condition(name, below, [high])];
  const [, column, test, membership, members, sign, value] = text.match(CONDITION);
  return [condition(column, test ?? membership ?? sign, test ? [] : membership ? split(members, ", ") : [value])];
}

function readRule([, premise, outcome, extras = ""], place) {
  const [, , sign, result] = outcome.match(OUTCOME);
  return {
    id: place + 1,
    isOn: true,
    conditions: premise === "TRUE" ? [] : split(premise, " AND ").flatMap(readConditions),
    // A class, or a segment's mean or hazard.
    result: unquoted(result),
    rate: extras.match(/rate ([^,]+)/)?.[1],
    // What the rule adds: points, a vote or an amount.
    weight: sign === "=" ? extras.match(/(?:points|weight) (\d+)/)?.[1] : sign.replace(/[+=]/g, "") + result,
    isFlagged: !extras.includes("not flagged"),
  };
}

// Beside the `rules`, a draft keeps the lines `above` and `below` them.
export function readDraft({ text }) {
  const lines = text.split("\n").filter((line) => !line.startsWith("--"));
  const isBelow = (line) => /^(OTHERWISE|FLAG) /.test(line);
  return {
    above: lines.filter((line) => !line.startsWith("IF ") && !isBelow(line)),
    rules: lines.filter((line) => line.startsWith("IF ")).map((line) => line.match(RULE)).map(readRule),
    below: lines.filter(isBelow),
  };
}

export const cutOf = ({ below }) => below.join("\n").match(/^FLAG FROM (\d*)/m)?.[1];
export const withCut = (draft, points) => ({ ...draft, below: draft.below.map((line) => (line.startsWith("FLAG ") ? `FLAG FROM ${points} POINTS` : line)) });

// Gives the rows that no rule matches this class.
export function withDefault(draft, { target }, label) {
  const changed = (line) => `OTHERWISE ${quoted(target)} = ${quoted(label)}${line.match(RATE)?.[0] ?? ""}`;
  return { ...draft, below: draft.below.map((line) => (line.startsWith("OTHERWISE ") ? changed(line) : line)) };
}

const isWhole = ({ column, operator, values }) => column !== null && (!arity(operator) || values.some((value) => value.trim()));
// A rule is measured by those of its conditions that are whole, and is saved only when all are.
export const isReady = ({ conditions }) => !conditions.length || conditions.some(isWhole);
export const isUnfinished = ({ isOn, conditions }) => isOn && !conditions.every(isWhole);

function writePremise({ conditions }) {
  const left = conditions.filter(isWhole);
  const texts = [];
  while (left.length) {
    const { column, operator, values } = left.shift();
    const [name, words] = [quoted(column), values.map(quoted)];
    // Two bounds of one column are one condition, as in a mined rule.
    const upper = operator[0] === ">" && left[0]?.column === column && left[0].operator[0] === "<" && left.shift();
    if (upper) texts.push(`${words[0]} ${operator.replace(">", "<")} ${name} ${upper.operator} ${quoted(upper.values[0])}`);
    else texts.push([name, operator, ...(arity(operator) > 1 ? [`{${words.join(", ")}}`] : words.slice(0, arity(operator)))].join(" "));
  }
  return texts.join(" AND ") || "TRUE";
}

function writeOutcome({ kind, predictor, target }, rule, isSame) {
  if (kind !== "classes") {
    const [name, added] = kind === "time" ? ["hazard", "points"] : [quoted(target), quoted(target)];
    return predictor === "segments" ? `${name} = ${isSame ? rule.result : "?"}` : `${added} += ${rule.weight || 0}`;
  }
  const outcome = `${quoted(target)} = ${quoted(rule.result)}`;
  if (predictor === "segments") return `${outcome} WITH ${isSame ? `rate ${rule.rate}, ` : ""}${rule.isFlagged ? "flagged" : "not flagged"}`;
  return predictor === "first_match" ? outcome : `${outcome} WITH ${predictor === "vote" ? "weight" : "points"} ${rule.weight || 0}`;
}

// Gives the `text`, the `ids` of its rules in the server's order, and the id on each of its `lines`. A segment keeps its
// rate or mean only while it takes the same rows, so from the first change down, the server counts them again.
export function writeDraft(draft, run) {
  const original = readDraft(run).rules;
  const rules = draft.rules.filter((rule) => rule.isOn && isReady(rule));
  if (!["segments", "first_match"].includes(run.predictor)) rules.sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
  const differs = (rule, i) => rule.id !== original[i]?.id || rule.weight !== original[i].weight || writePremise(rule) !== writePremise(original[i]);
  const same = rules.some(differs) ? rules.findIndex(differs) : rules.length;
  const isSame = same === rules.length && same === original.length;
  const afresh = (line) => (run.kind === "classes" ? (rules.length ? line.replace(RATE, "") : line) : line.replace(BASE, "$1 = ?"));
  const kept = (line) => (isSame ? line : afresh(line));
  const lines = [
    ...draft.above.map(kept),
    ...rules.map((rule, i) => `IF ${writePremise(rule)} THEN ${writeOutcome(run, rule, i < same)}`),
    ...draft.below.map(kept),
  ];
  const ids = rules.map(({ id }) => id);
  return { text: lines.join("\n"), ids, lines: [null, ...draft.above.map(() => null), ...ids] };
}

// What the forms that mine have in common: the table, its outcome and the kind of rules.
import { commonest, listColumns } from "../catalog.js";
import { number, percent } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { optionsOf } from "../options.js";
import { Bar } from "./basics.js";
import { Radios, Select, Text } from "./controls.js";

const MOST_CLASSES = 30;
const MOST_BARS = 5;
const PRESETS = {
  auto: ["Automatic", "Whichever suits the outcome."],
  segments: ["Segments", "A list, riskiest first."],
  scorecard: ["Scorecard", "Points that add up."],
  short: ["Short list", "A few rules that name the class."],
  accurate: ["Vote", "Many rules, for accuracy."],
};

// Gives the table's `columns`, and the `own` fields for `Options`.
export function useMining(table, { target, event }) {
  const { value: columns = [] } = useLoad(() => (table ? listColumns(table) : []), [table]);
  const column = columns.find(({ name }) => name === target);
  const labelled = column && (event ?? target);
  const { value: found = [], isBusy } = useLoad(() => (labelled ? commonest(table, labelled, MOST_CLASSES) : []), [table, labelled]);
  const classes = isBusy ? [] : found;
  const kinds = classes[0]?.kinds;
  const names = columns.map(({ name }) => name);
  const spread = kinds > MOST_CLASSES
    ? html`<p class="hint">It has ${number(kinds)} different values.</p>`
    : html`
      <ul class="spread">
        ${classes.slice(0, MOST_BARS).map(({ value, share }) => html`<li><span>${value}</span><${Bar} share=${share} /><span class="number">${percent(share)}</span></li>`)}
        ${kinds > MOST_BARS && html`<li class="hint">and ${kinds - MOST_BARS} more</li>`}
      </ul>`;
  const presets = optionsOf("mine").find(({ name }) => name === "preset");
  const own = {
    target: {
      help: classes.length ? null : "The column that says how each row turned out.",
      control: (given, { is_required }) => html`<${Select} ...${given} choices=${names} blank="Choose a column" required=${is_required} />${classes.length > 0 && spread}`,
    },
    positive: {
      control: (given) => html`<${Select} ...${given} choices=${kinds > MOST_CLASSES ? [] : classes.map(({ value }) => value)} blank="Automatic" />`,
    },
    flag: {
      help: "How many of the riskiest rows you can act on. You can also choose this afterwards, on the gains curve.",
      control: (given) => html`<${Text} ...${given} placeholder="Such as 10%" />`,
    },
    preset: {
      isWide: true,
      help: null,
      control: (given) =>
        html`<${Radios} ...${given} value=${given.value ?? presets.default} choices=${presets.choices.map((name) => [name, ...(PRESETS[name] ?? [name])])} />`,
    },
  };
  return { columns: names, own };
}

// The options with which a run was made, but not the rules that it started from.
export const optionsOfRun = ({ options, name, where }) => ({ ...options, start_from: null, name, where });

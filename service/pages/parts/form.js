// A verb's form, made from its declared options.
import { useRef, useState } from "preact/hooks";
import { session } from "../api.js";
import { html } from "../html.js";
import { chosen, labelOf, mentions, optionsOf, remedies } from "../options.js";
import { Notice, Problem, Sentence } from "./basics.js";
import { Field, Select, Several, Switch, Text } from "./controls.js";

const OF_COLUMNS = /^(A|The)( \w+)? column|this column/;
// The options that name something in the operator's file, and its sections.
const NAMED = { webhook: "webhooks", refresh: "sources", publish: "targets" };
const SEARCHED_FROM = 12;

export const submitting = (action) => (event) => {
  event.preventDefault();
  action();
};

// The `common` options come first, with any that is required, was given, or is named by the `error`. The others are
// folded away. `own` has, for some options, a screen's own `control`, `label`, `help` or `isWide`.
export function Options({ verb, values, onChange, common = [], hidden = [], own = {}, columns, error, more = "More options" }) {
  const all = optionsOf(verb).filter(({ name }) => !hidden.includes(name) && name !== "detach");
  // An option that has come forward stays there, or it would vanish while it is being set.
  const { current: raised } = useRef(new Set(Object.keys(chosen(verb, values))));
  for (const { option } of mentions(error?.message ?? "", all)) raised.add(option.name);
  const [search, setSearch] = useState("");
  const first = new Set([
    ...common.flatMap((name) => all.filter((option) => option.name === name)),
    ...all.filter(({ name, is_required }) => is_required || raised.has(name)),
  ]);
  const rest = all.filter((option) => !first.has(option));
  const found = rest.filter(({ name, help }) => `${name} ${labelOf(name)} ${help}`.toLowerCase().includes(search.toLowerCase()));
  const field = (option) => html`
    <${Option} key=${option.name} option=${option} columns=${columns} value=${values[option.name]}
      onChange=${(value) => onChange({ ...values, [option.name]: value })} ...${own[option.name]} />`;
  return html`
    ${first.size > 0 && html`<div class="fields">${[...first].map(field)}</div>`}
    ${rest.length > 0 && html`
      <details class="more">
        <summary>${more}</summary>
        ${rest.length > SEARCHED_FROM && html`
          <${Text} type="search" aria-label="Find an option" placeholder="Find an option" value=${search} onChange=${setSearch}
            onKeyDown=${(event) => event.key === "Enter" && event.preventDefault()} />`}
        <div class="fields">${found.map(field)}</div>
        ${!found.length && html`<p class="hint">No further option has those words.</p>`}
      </details>`}`;
}

function Option({ option, columns, value, onChange, control, isWide, label = labelOf(option.name), help = helpOf(option) }) {
  return html`
    <${Field} label=${label} help=${help} isWide=${isWide}>
      ${(tie) => (control ?? controlOf)({ ...tie, value, onChange }, option, columns)}
    <//>`;
}

const helpOf = ({ help }) => help.replace(/ Repeat it for more[^.]*\./, "");

function controlOf(given, { name, kind, choices, default: usual, minimum, is_required: required, help }, columns) {
  const { value, onChange } = given;
  const suggestions = OF_COLUMNS.test(help) ? columns : undefined;
  if (name in NAMED) {
    const names = session.named.filter(({ section }) => section === NAMED[name]).map(({ name }) => name);
    return html`<${Select} ...${given} choices=${names} blank=${names.length ? "None" : "None is configured"} />`;
  }
  if (kind === "switch" && usual !== null) return html`<${Switch} ...${given} value=${value ?? usual} />`;
  if (kind === "switch") return html`<${Select} ...${given} choices=${[[true, "Yes"], [false, "No"]]} blank="Automatic" />`;
  if (choices) return html`<${Select} ...${given} value=${value ?? usual} choices=${choices} blank=${usual === null && "Automatic"} />`;
  if (kind === "list") return html`<${Several} ...${given} value=${value ?? []} suggestions=${suggestions} />`;
  if (kind === "pairs") return html`<${Several} ...${given} value=${spelt(value)} onChange=${(all) => onChange(paired(all))} />`;
  if (kind !== "text") {
    return html`<${Text} ...${given} type="number" min=${minimum} step=${kind === "whole" ? 1 : "any"} placeholder=${usual} required=${required} />`;
  }
  if (name.endsWith("rules")) return html`<textarea ...${given} value=${value ?? ""} onChange=${null} onInput=${({ target }) => onChange(target.value)} />`;
  if (suggestions) return html`<${Select} ...${given} choices=${suggestions} blank=${required ? "Choose a column" : "None"} required=${required} />`;
  return html`<${Text} ...${given} placeholder=${usual} required=${required} />`;
}

// Pairs are typed as on the command line: NAME=VALUE,VALUE.
const spelt = (pairs) => Object.entries(pairs ?? {}).map(([name, values]) => `${name}=${values}`);

function paired(texts) {
  const split = texts.map((text) => text.match(/^(.*)=(.*)$/) ?? [text, text, ""]);
  return Object.fromEntries(split.map(([, name, values]) => [name.trim(), values.split(",").map((value) => value.trim())]));
}

// One of the server's sentences, with a button for each answer that it offers. A refusal that offers some is a question.
export function Offer({ text, isRefusal, verb, values, onPick }) {
  const offered = onPick ? remedies(text, verb, values) : [];
  if (!offered.length) return isRefusal ? html`<${Problem} error=${{ message: text }} />` : html`<${Notice} text=${text} />`;
  // The buttons say what a closing sentence of flags would.
  const [, cause, advice] = text.match(/^(.*[.?])\s+([^.]*--.*)$/s) ?? [];
  const isSaid = cause && remedies(advice, verb, values).length === mentions(advice).length;
  return html`
    <div class=${isRefusal ? "notice question" : "notice"} role=${isRefusal ? "alert" : null}>
      <p><${Sentence} text=${isSaid ? cause : text} /></p>
      <div class="actions">
        ${offered.map(({ label, values }) => html`<button type="button" class="button small" onClick=${() => onPick(values)}>${label}</button>`)}
      </div>
    </div>`;
}

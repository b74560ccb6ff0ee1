// Controls, each with a `value` and an `onChange` that gets the next one.
import { useId, useState } from "preact/hooks";
import { html } from "../html.js";
import { Sentence } from "./basics.js";
import { IconButton } from "./icons.js";

// The child is a function, which gets the attributes that tie its control to the label and the help.
export function Field({ label, help, isWide, children: control }) {
  const id = useId();
  return html`
    <div class=${isWide ? "field wide" : "field"}>
      <label id="${id}-label" for=${id}>${label}</label>
      ${control({ id, "aria-describedby": help ? `${id}-help` : null })}
      ${help && html`<p id="${id}-help" class="hint"><${Sentence} text=${help} /></p>`}
    </div>`;
}

export function Text({ value, onChange, suggestions, ...rest }) {
  const list = useId();
  return html`
    <input value=${value ?? ""} onInput=${({ target }) => onChange(target.value)} list=${suggestions && list} autocomplete="off" spellcheck=${false} ...${rest} />
    ${suggestions && html`<datalist id=${list}>${suggestions.map((each) => html`<option value=${each} />`)}</datalist>`}`;
}

// A choice is a value, or a value and its label. With a `blank` label, nothing need be chosen.
export function Select({ value, onChange, choices, blank, ...rest }) {
  const all = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  if (blank) all.unshift([null, blank]);
  if (!all.some(([own]) => own === (value ?? null))) all.push([value, value]);
  return html`
    <select value=${String(value ?? "")} onChange=${({ target }) => onChange(all[target.selectedIndex][0])} ...${rest}>
      ${all.map(([own, label]) => html`<option value=${String(own ?? "")}>${label}</option>`)}
    </select>`;
}

export const Switch = ({ value, onChange, ...rest }) =>
  html`<input type="checkbox" role="switch" class="switch" checked=${value} onChange=${({ target }) => onChange(target.checked)} ...${rest} />`;

export const Chips = ({ value, onChange }) =>
  value.map((own) => html`
    <span class="chip" key=${own}>
      ${own}<${IconButton} icon="cross" label="Remove ${own}" onClick=${() => onChange(value.filter((other) => other !== own))} />
    </span>`);

// A list. What is typed joins it on Enter or on leaving, and a suggestion as soon as it is picked.
export function Several({ value, onChange, suggestions, ...rest }) {
  const [typed, setTyped] = useState("");
  function add(text) {
    if (text.trim()) onChange([...new Set([...value, text])]);
    setTyped("");
  }
  function press(event) {
    if (event.key !== "Enter" || !typed) return;
    event.preventDefault();
    add(typed);
  }
  const input = ({ target, inputType = "insertReplacementText" }) => (inputType === "insertReplacementText" ? add : setTyped)(target.value);
  return html`
    <div class="several">
      <${Chips} value=${value} onChange=${onChange} />
      <${Text} value=${typed} suggestions=${suggestions?.filter((each) => !value.includes(each))} placeholder="Add…"
        onInput=${input} onKeyDown=${press} onBlur=${({ target }) => add(target.value)} ...${rest} />
    </div>`;
}

// A choice is a value, its label, and perhaps a line about it.
export const Radios = ({ id, value, onChange, choices }) => html`
  <div class="radios" role="radiogroup" aria-labelledby="${id}-label">
    ${choices.map(([own, label, about]) => html`
      <label>
        <input type="radio" name=${id} checked=${own === value} onChange=${() => onChange(own)} />
        <span><b>${label}</b>${about && html`<small>${about}</small>`}</span>
      </label>`)}
  </div>`;

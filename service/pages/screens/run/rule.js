// One rule of the editor.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { commonest, kindOf } from "../../catalog.js";
import { OPERATORS, arity, isReady, isUnfinished } from "../../draft.js";
import { capital, count, percent } from "../../format.js";
import { useLoad } from "../../hooks.js";
import { html } from "../../html.js";
import { Bar } from "../../parts/basics.js";
import { Select, Several, Switch, Text } from "../../parts/controls.js";
import { IconButton } from "../../parts/icons.js";
import { isList, ownFigure } from "../../parts/rules.js";
import { VALUES } from "../../parts/scores.js";

export const BLANK = { column: null, operator: "=", values: [] };
const MOST_SUGGESTIONS = 50;
// Every condition lists the columns, so those of a wide table are listed only once they are asked for.
const LISTED_COLUMNS = 100;
const NAMING = ["text", "category", "true or false"];

export function Rule({ run, rule, columns, mistake, figures, onChange, onUp, onDown }) {
  const name = `rule ${rule.id}`;
  const set = (field) => (value) => onChange({ ...rule, [field]: value });
  const { conditions } = rule;
  const change = (place) => (next) => set("conditions")(next ? conditions.with(place, next) : conditions.toSpliced(place, 1));
  const unmeasured = !rule.isOn ? "Switched off" : !isReady(rule) && "Finish a condition to see its figures";
  return html`
    <li class=${rule.isOn ? null : "off"} aria-label=${capital(name)}>
      <div class="handle"><${Switch} aria-label="Use ${name}" value=${rule.isOn} onChange=${set("isOn")} /><span class="hint">${rule.isNew ? "New" : rule.id}</span></div>
      <div class="logic">
        ${conditions.map((condition, place) => html`
          <${Condition} table=${run.table_name} columns=${columns} word=${place ? "and" : "If"} condition=${condition}
            mayGo=${conditions.length > 1} onChange=${change(place)} />`)}
        <div class="condition">
          <span class="word">then</span>
          <div class="inline">
            <${Outcome} run=${run} rule=${rule} set=${set} />
            <button class="link" onClick=${() => set("conditions")([...conditions, BLANK])}>Add a condition</button>
          </div>
        </div>
        ${isReady(rule) && isUnfinished(rule) && html`<p class="hint">An unfinished condition is not counted. Finish or remove it before you save.</p>`}
        ${mistake && html`<p class="mistake" role="alert">${capital(mistake.replace(/ Write it like: .*/, ""))}</p>`}
      </div>
      ${unmeasured ? html`<p class="figures hint">${unmeasured}</p>` : figures}
      <div class="tools">
        ${isList(run) && html`
          <${IconButton} icon="up" label="Move ${name} up" aria-disabled=${!onUp} onClick=${onUp || null} />
          <${IconButton} icon="down" label="Move ${name} down" aria-disabled=${!onDown} onClick=${onDown || null} />`}
        <${IconButton} icon="bin" label="Delete ${name}" onClick=${() => onChange(null)} />
      </div>
    </li>`;
}

function Outcome({ run, rule, set }) {
  const label = html`<${Select} aria-label="Class" value=${rule.result} choices=${run.classes} onChange=${set("result")} />`;
  const weight = (name) => html`<${Text} type="number" class="short" min="0" max="9999" aria-label=${name} value=${rule.weight} onChange=${set("weight")} />`;
  if (run.kind !== "classes" && run.predictor === "segments") return html`<span class="word">they get their own ${VALUES[run.kind].title.toLowerCase()}</span>`;
  if (run.kind === "number") return html`add <${Text} type="number" step="any" class="value" aria-label="Amount" value=${rule.weight} onChange=${set("weight")} />`;
  if (run.predictor === "segments") {
    return html`<${Select} aria-label="Flag" value=${rule.isFlagged} choices=${[[true, "flag these rows"], [false, "do not flag them"]]} onChange=${set("isFlagged")} />`;
  }
  if (run.predictor === "scorecard") return html`add ${weight("Points")} points`;
  return html`${label}${run.predictor === "vote" && html`with weight ${weight("Weight")}`}`;
}

function Condition({ table, columns, word, condition, mayGo, onChange }) {
  const { column, operator, values } = condition;
  const [isInUse, setInUse] = useState(false);
  const line = useRef(null);
  useLayoutEffect(() => void (condition === BLANK && line.current.querySelector("select").focus()), []);
  const isNaming = (wanted) => NAMING.includes(kindOf(columns.find(({ name }) => name === wanted)?.type));
  const hasWords = isInUse && column !== null && isNaming(column);
  const { value: suggestions } = useLoad(async () => (hasWords ? (await commonest(table, column, MOST_SUGGESTIONS)).map(({ value }) => value) : []), [column, hasWords]);
  const names = isInUse || columns.length <= LISTED_COLUMNS ? columns.map(({ name }) => name) : [];
  const use = () => setInUse(true);
  const setValues = (values) => onChange({ ...condition, values });
  return html`
    <div class="condition" ref=${line} onFocusIn=${use} onPointerEnter=${use}>
      <span class="word">${word}</span>
      <div class="inline">
        <${Select} class="column" aria-label="Column" value=${column} choices=${names} blank=${column === null && "Choose a column"}
          onChange=${(column) => onChange({ column, operator: isNaming(column) ? "=" : ">=", values: [] })} />
        <${Select} class="operator" aria-label="Comparison" value=${operator} choices=${OPERATORS}
          onChange=${(operator) => onChange({ column, operator, values: values.filter(Boolean).slice(0, arity(operator)) })} />
        ${arity(operator) === 1 && html`<${Text} class="value" aria-label="Value" value=${values[0]} suggestions=${suggestions} onChange=${(value) => setValues([value])} />`}
        ${arity(operator) > 1 && html`<${Several} aria-label="Values" value=${values} suggestions=${suggestions} onChange=${setValues} />`}
        ${mayGo && html`<${IconButton} icon="cross" label="Remove this condition" onClick=${() => onChange(null)} />`}
      </div>
    </div>`;
}

// What the server counted for the rule of this `id` among those `tried`. The id of the remaining rows is null.
export function Figures({ run, tried, id }) {
  const shown = (value, about, rows, bar) => html`
    <div class="figures">
      ${rows ? html`<p><b>${value}</b> <span class="hint">${about}</span></p>${bar}<p class="hint">${count(rows, tried.one_row_in > 1 ? "sampled row" : "row")}</p>` : html`<p class="mistake">It takes no row</p>`}
    </div>`;
  if (!tried || id === undefined) return html`<div class="figures" />`;
  const segment = tried.segments.find(({ rule_id }) => rule_id === id);
  if (segment) {
    const { title, write } = VALUES[run.kind];
    const highest = Math.max(...tried.segments.map(({ rows, value }) => rows && value));
    const bar = segment.value >= 0 && html`<${Bar} share=${segment.value / highest} isStrong=${segment.flagged || run.kind !== "classes"} />`;
    return shown(write(segment.value), title.toLowerCase(), segment.rows, bar);
  }
  if (isList(run)) {
    const [rows, right] = tried.places[id ?? 0] ?? [];
    return shown(percent(right / rows), "right", rows, html`<${Bar} share=${right / rows} />`);
  }
  const rule = tried.rules[id - 1];
  const { title, of, write } = ownFigure(run);
  return shown(write(of(rule)), title.toLowerCase(), rule.strength, run.kind === "classes" && html`<${Bar} share=${of(rule)} />`);
}

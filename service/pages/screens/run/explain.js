// Why one row gets its prediction, and what other values would change.
import { useState } from "preact/hooks";
import { call } from "../../api.js";
import { tableNames } from "../../catalog.js";
import { amount, count, hazard, percent } from "../../format.js";
import { useLoad } from "../../hooks.js";
import { html } from "../../html.js";
import { Card, Hint, Loaded, Tag } from "../../parts/basics.js";
import { Field, Select, Text } from "../../parts/controls.js";
import { Outcome, Premise, isList, placeColumns } from "../../parts/rules.js";
import { ranks } from "../../parts/scores.js";
import { Grid } from "../../parts/table.js";

const DELAY_MS = 250;

export function Explain({ run }) {
  const { value: tables = [] } = useLoad(tableNames);
  const [pick, setPick] = useState({ source: run.table_name, row: "1", where: "" });
  const [given, setGiven] = useState({});
  const [horizon, setHorizon] = useState("");
  const request = {
    run: run.run_id,
    source: pick.source,
    row: Number(pick.row) || 1,
    where: pick.where.trim() || null,
    value: Object.entries(given).map(([column, value]) => `${column}=${value}`),
    ...(horizon && { horizon: Number(horizon) }),
  };
  const loaded = useLoad(() => call("explain", request), [request], { delay: DELAY_MS });
  const set = (name) => (value) => {
    setPick({ ...pick, row: "1", [name]: value });
    setGiven({});
  };
  return html`
    <${Card}>
      <div class="fields three">
        <${Field} label="Table">${(tie) => html`<${Select} ...${tie} value=${pick.source} choices=${tables} onChange=${set("source")} />`}<//>
        <${Field} label="Only rows where">${(tie) => html`<${Text} ...${tie} placeholder="Such as id = 42" value=${pick.where} onChange=${set("where")} />`}<//>
        <${Field} label="Row number">${(tie) => html`<${Text} ...${tie} type="number" min="1" value=${pick.row} onChange=${set("row")} />`}<//>
        ${run.kind === "time" && html`
          <${Field} label="Chance of the event by">${(tie) => html`<${Text} ...${tie} type="number" min="0" step="any" placeholder=${run.target} value=${horizon} onChange=${setHorizon} />`}<//>`}
      </div>
    <//>
    <${Loaded} from=${loaded}>
      ${(found) => html`
        <div class="halves">
          <div class="stack ${loaded.error ? "stale" : ""}" aria-live="polite"><${Verdict} run=${run} found=${found} /></div>
          <${Card} title="The row's values" about="Change one to see what would happen. A blank is a missing value."
            actions=${request.value.length > 0 && html`<button class="button small" onClick=${() => setGiven({})}>Undo</button>`}>
            <div class="values">
              ${Object.entries(found.values).map(([column, value]) => html`
                <${Field} key=${column} label=${column}>
                  ${(tie) => html`<${Text} ...${tie} class=${Object.hasOwn(given, column) ? "changed" : null} placeholder="missing"
                    value=${Object.hasOwn(given, column) ? given[column] : String(value ?? "")} onChange=${(text) => setGiven({ ...given, [column]: text })} />`}
                <//>`)}
            </div>
          <//>
        </div>
        ${run.predictor === "segments" && html`<${Place} run=${run} id=${found.rule_id} />`}`}
    <//>`;
}

function Place({ run, id }) {
  const segment = ({ rule_id }) => html`<${Premise} run=${run} id=${rule_id} />${rule_id === id && html` <${Tag} word="this row" kind="running" />`}`;
  const columns = [{ title: "Segment", look: "lead rule", cell: segment }, ...placeColumns(run, run.segments)];
  return html`
    <${Card} flush title="Where the row falls">
      <div class="compact"><${Grid} rows=${run.segments} columns=${columns} lookOf=${({ rule_id }) => rule_id === id && "here"} /></div>
    <//>`;
}

function headline({ kind, target, positive, ...run }, { prediction, probability }) {
  if (kind === "number") return [`${target}:`, amount(prediction)];
  if (kind === "time") return ["Relative hazard:", hazard(prediction)];
  if (prediction === null) return ["No prediction", ""];
  if (ranks(run)) return [String(prediction) === positive ? "Flagged:" : "Not flagged:", `${percent(probability)} chance of ${target} = ${positive}`];
  return [`${target} =`, String(prediction)];
}

function Verdict({ run, found }) {
  const [claim, figure] = headline(run, found);
  const item = (id, ...rest) => html`<li><span class="hint">${id}</span><div><${Premise} run=${run} id=${id} />${rest[0]}</div>${rest[1]}</li>`;
  const matched = ({ rule_id, role, strength, accuracy, decision }) => item(
    rule_id,
    html`<${Hint}>Matches ${count(strength, "row")} of the run${accuracy !== null && `, ${percent(accuracy)} of them ${decision}`}<//>`,
    isList(run) || role === "describes" ? html`<${Tag} word=${role} />` : html`<span class="number"><${Outcome} run=${run} rule=${run.rules[rule_id - 1]} /></span>`,
  );
  return html`
    <section class="finding" aria-label="Prediction">
      <h2>${claim} <em>${figure}</em></h2>
      <p>${found.reason}</p>
    </section>
    ${found.matches.length > 0 && html`<${Card} flush title="Rules that match"><ul class="matches">${found.matches.map(matched)}</ul><//>`}
    ${found.near_misses.length > 0 && html`
      <${Card} flush title="Rules that nearly match">
        <ul class="matches">${found.near_misses.map(({ rule_id, fails }) => item(rule_id, html`<${Hint}>The row fails only ${fails}<//>`))}</ul>
      <//>`}`;
}

// Scoring a file or a table with a run's rules.
import { useState } from "preact/hooks";
import { href } from "../../address.js";
import { mayEdit, save, send, written } from "../../api.js";
import { tableNames } from "../../catalog.js";
import { count } from "../../format.js";
import { useAction, useLoad } from "../../hooks.js";
import { html } from "../../html.js";
import { chosen, optionsOf } from "../../options.js";
import { Card, Hint, Notices, Problem, Stats } from "../../parts/basics.js";
import { Submit } from "../../parts/buttons.js";
import { Field, Select, Text } from "../../parts/controls.js";
import { DropZone, Sending, useUpload } from "../../parts/files.js";
import { Offer, Options, submitting } from "../../parts/form.js";
import { Icon } from "../../parts/icons.js";
import { Underway, useJob } from "../../parts/jobs.js";
import { ranks, scoresOf } from "../../parts/scores.js";

const FILES = [["csv", "A CSV file"], ["parquet", "A Parquet file"], ["jsonl", "A JSON Lines file"]];

export function Score({ run }) {
  const { value: tables = [] } = useLoad(tableNames);
  return html`<${Predict} run=${run} tables=${tables} />${mayEdit() && html`<${Test} run=${run} tables=${tables} />`}`;
}

function Predict({ run, tables }) {
  // The source is a file, or a table's name.
  const [source, setSource] = useState(mayEdit() ? null : run.table_name);
  const [format, setFormat] = useState("csv");
  const [values, setValues] = useState({});
  const { sent, using } = useUpload();
  const { start, clear, isBusy, error, value: answer } = useAction(async (source, values) => {
    const stem = (source.name?.replace(/\..*/, "") ?? source).replaceAll(/[/\\]/g, "_");
    const request = chosen("predict", { ...values, run: run.run_id, ...(format !== "table" && { out: `${stem}-scored.${format}`, into: null }) });
    const predict = (source) => (request.out ? written : send)("predict", { ...request, source });
    const answer = await (source instanceof File ? using(source, predict) : predict(source));
    if (answer.blob) save(answer.blob, request.out);
    return answer;
  });
  function choose(next) {
    if (isBusy) return;
    setSource(next);
    clear();
    if (next instanceof File && format !== "table") start(next, values);
  }
  function score(next) {
    setValues(next);
    start(source, next);
  }
  const isFile = source instanceof File;
  const added = run.kind === "number" ? "a prediction" : run.kind === "time" ? "a relative hazard" : "a prediction, a probability";
  const ofFiles = mayEdit() ? [] : ["replace", ...optionsOf("predict").filter((option) => option.is_of_files).map(({ name }) => name)];
  return html`
    <${Card} title="Score rows" about="Each row gets ${added} and the rule that decided it. The rows need only the columns that the rules read.">
      <form class="stack" onSubmit=${submitting(() => score(values))}>
        ${mayEdit() && html`<${DropZone} isSmall title=${isFile ? source.name : "Score a file"} onFile=${choose} />`}
        <div class="fields">
          <${Field} label=${mayEdit() ? "Or a stored table" : "Table"}>
            ${(tie) => html`<${Select} ...${tie} value=${isFile ? null : source} choices=${tables} blank="Choose a table" required=${!isFile} onChange=${choose} />`}
          <//>
          <${Field} label="Scores go to">
            ${(tie) => html`<${Select} ...${tie} value=${format} choices=${[...FILES, ...(mayEdit() ? [["table", "A table"]] : [])]} onChange=${setFormat} />`}
          <//>
          ${format === "table" && html`
            <${Field} label="New table">${(tie) => html`<${Text} ...${tie} required value=${values.into} onChange=${(into) => setValues({ ...values, into })} />`}<//>`}
        </div>
        <${Options} verb="predict" values=${values} onChange=${setValues} error=${error} common=${run.kind === "time" ? ["horizon"] : []}
          hidden=${["source", "run", "out", "into", ...ofFiles, ...(run.kind === "time" ? [] : ["horizon"])]} />
        <${Sending} sent=${sent} then="Scoring the rows" />
        ${error && html`<${Offer} text=${error.message} isRefusal verb="predict" values=${values} onPick=${score} />`}
        ${answer && html`<${Scored} ...${answer} />`}
        <div class="actions"><${Submit} isBusy=${isBusy}>Score<//></div>
      </form>
    <//>`;
}

const Scored = ({ result: { rows, out, into }, notices, blob }) => html`
  <div class="notice success" role="status">
    <p>Scored ${count(rows, "row")}.</p>
    ${blob
      ? html`<button type="button" class="button small" onClick=${() => save(blob, out)}><${Icon} name="download" />${out}</button>`
      : html`<a class="button small" href=${href("tables", into)}>Open ${into}</a>`}
  </div>
  <${Notices} all=${notices} />`;

function Test({ run, tables }) {
  const [values, setValues] = useState({});
  const { start, isBusy, error, job, value: tested } = useJob((result, job_id) => ({ ...result, job_id }));
  const set = (name) => (value) => setValues({ ...values, [name]: value });
  return html`
    <${Card} title="Test on known outcomes" about="See how the rules, unchanged, fare on rows whose ${run.target} is known.">
      <form class="stack" onSubmit=${submitting(() => start("evaluate", chosen("evaluate", { ...values, run: run.run_id })))}>
        <div class="fields">
          <${Field} label="Table to test on">${(tie) => html`<${Select} ...${tie} value=${values.source} choices=${tables} blank="Choose a table" required onChange=${set("source")} />`}<//>
          <${Field} label="Only rows where">${(tie) => html`<${Text} ...${tie} placeholder="A SQL condition" value=${values.where} onChange=${set("where")} />`}<//>
        </div>
        <${Problem} error=${error} />
        ${tested && html`
          <${Stats} all=${scoresOf(tested, ranks(run))} />
          <${Hint}>Counted on ${count(tested.rows, "row")}. <a href=${href("jobs", tested.job_id)}>See every figure.</a><//>`}
        <div class="actions"><${Submit} look="" isBusy=${isBusy}>Test<//><${Underway} job=${job} /></div>
      </form>
    <//>`;
}

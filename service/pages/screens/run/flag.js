// Choosing how many rows to flag, along the gains curve.
import { useState } from "preact/hooks";
import { go } from "../../address.js";
import { mayEdit } from "../../api.js";
import { readDraft, withCut, withDefault, writeDraft } from "../../draft.js";
import { count, number, percent } from "../../format.js";
import { html } from "../../html.js";
import { chosen } from "../../options.js";
import { Card, Problem, Stats } from "../../parts/basics.js";
import { Submit } from "../../parts/buttons.js";
import { Gains } from "../../parts/charts.js";
import { Field, Text } from "../../parts/controls.js";
import { submitting } from "../../parts/form.js";
import { Underway, useJob } from "../../parts/jobs.js";
import { optionsOfRun } from "../../parts/mining.js";
import { Premise, placeColumns } from "../../parts/rules.js";
import { SaveRules } from "../../parts/saving.js";
import { Grid } from "../../parts/table.js";

const NOTHING = { running_rows: 0, running_share: 0, running_recall: 0, running_precision: null };

// The run's rules, with so many of its places flagged.
function cutAt(run, places, flagged) {
  const draft = readDraft(run);
  if (run.predictor === "scorecard") return withCut(draft, flagged ? places[flagged - 1].points : run.points[0].points + 1);
  const rules = draft.rules.map((rule, i) => ({ ...rule, isFlagged: i < flagged }));
  return withDefault({ ...draft, rules }, run, run.classes.find((label) => (label === run.positive) === (flagged > rules.length)));
}

export function Flag({ run }) {
  const isCard = run.predictor === "scorecard";
  const places = isCard ? run.points.filter(({ rows }) => rows) : run.segments;
  const current = places.findLastIndex(({ flagged }) => flagged) + 1;
  const [picked, setPicked] = useState(current);
  const stops = [NOTHING, ...places];
  const stop = stops[picked];
  const gains = run.estimate?.is_unseen !== false && run.estimate?.gains;
  const where = !picked ? "No row" : isCard ? `${count(stop.points, "point")} or more` : stop.rule_id ? `Down to segment ${stop.rule_id}` : "Every row";
  const figures = [
    { label: "Rows flagged", value: percent(stop.running_share), about: `${number(stop.running_rows)} of ${count(run.n_rows, "row")}.` },
    { label: "Cases found", value: percent(stop.running_recall), about: `Of all rows with ${run.target} = ${run.positive}.` },
    { label: "Precision", value: percent(stop.running_precision), about: `Of flagged rows are cases, against ${percent(stops.at(-1).running_precision)} of all rows.` },
  ];
  const save = html`
    ${picked !== current && html`<button class="button" onClick=${() => setPicked(current)}>Undo</button>`}
    <${SaveRules} run=${run} text=${writeDraft(cutAt(run, places, picked), run).text} label="Save this cut" disabled=${picked === current} />`;
  const rows = places.map((place, i) => ({ ...place, flagged: i < picked }));
  const columns = [
    { title: "Segment", look: "lead rule", cell: (place) => html`<${Premise} run=${run} id=${place.rule_id} />` },
    ...placeColumns(run, rows),
  ];
  return html`
    <${Card} title="How many rows to flag" about="Move along the curve. Flagging more rows finds more cases, and raises more false alarms." actions=${save}>
      <div class="beside">
        <div>
          <${Gains} points=${stops.map((own) => [own.running_share, own.running_recall ?? 0])} picked=${picked} onPick=${setPicked}
            tested=${gains && [0, ...gains].map((held, step) => [step / gains.length, held])} />
          <label class="slider">
            <b>${where}</b>
            <input type="range" min="0" max=${places.length} value=${picked} aria-label="Rows to flag"
              aria-valuetext="${where}: ${percent(stop.running_share)} of rows, ${percent(stop.running_recall)} of cases"
              onInput=${({ target }) => setPicked(target.valueAsNumber)} />
          </label>
        </div>
        <${Stats} all=${figures} />
      </div>
    <//>
    ${mayEdit() && html`<${Budget} run=${run} />`}
    ${!isCard && html`
      <${Card} flush title="Segments" about="Those that this cut flags are marked."><${Grid} rows=${rows} columns=${columns} lookOf=${({ flagged }) => flagged && "flagged"} /><//>`}`;
}

function Budget({ run }) {
  const [share, setShare] = useState("");
  const [name, setName] = useState(run.name);
  const { start, isBusy, error, job } = useJob(({ run_id }) => go("runs", run_id, "flag"));
  const others = { cost: null, balance: null, min_precision: null };
  const mine = () => start("mine", chosen("mine", { ...optionsOfRun(run), ...others, name, source: run.table_name, preset: run.predictor, flag: `${share}%` }));
  return html`
    <${Card} title="Need a share between two stops?" about="Rows of equal risk are flagged together. For another share, mine new rules with a border there.">
      <form class="stack" onSubmit=${submitting(mine)}>
        <div class="inline ends">
          <${Field} label="Percent of rows">${(tie) => html`<${Text} ...${tie} type="number" min="0.01" max="100" step="any" required value=${share} onChange=${setShare} />`}<//>
          <${Field} label="Name of the run">${(tie) => html`<${Text} ...${tie} required value=${name} onChange=${setName} />`}<//>
          <${Submit} look="" isBusy=${isBusy}>Mine for this share<//>
          <${Underway} job=${job} />
        </div>
        <${Problem} error=${error} />
      </form>
    <//>`;
}

import { useState } from "preact/hooks";
import { href } from "../address.js";
import { literal, mayEdit, query } from "../api.js";
import { tableNames } from "../catalog.js";
import { moment, number } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Empty, Hint, Loaded, Page, Tag } from "../parts/basics.js";
import { Text } from "../parts/controls.js";
import { DropZone } from "../parts/files.js";
import { Icon } from "../parts/icons.js";
import { Standing } from "../parts/rules.js";
import { KINDS, headScore, testedOn } from "../parts/scores.js";
import { Grid } from "../parts/table.js";
import { openFile } from "./load.js";

const MOST = 200;
const POLL_MS = 5000;

// An old run may still be the live one, so those are always listed.
const listRuns = (search) =>
  query(`
    SELECT r.run_id, name, n_rows, created_at, predictor, table_name, target, positive, estimate::VARCHAR AS estimate,
      l.run_id AS live_run_id, (SELECT count(*) FROM mining.rules WHERE run_id = r.run_id) AS rules
    FROM mining.runs r JOIN mining.live_runs l USING (name) WHERE contains(lower(name), lower(${literal(search)}))
    QUALIFY row_number() OVER (ORDER BY r.run_id DESC) <= ${MOST} OR r.run_id = l.run_id ORDER BY r.run_id DESC`);

function tested(row) {
  const estimate = JSON.parse(row.estimate);
  const score = headScore({ ...row, estimate });
  return score ? html`${score.label} <b>${score.value}</b><${Hint}>on ${testedOn(estimate)}<//>` : html`<${Hint}>Too few rows<//>`;
}

const COLUMNS = [
  { title: "Run", look: "lead", cell: (row) => html`
    <a href=${href("runs", row.run_id)}>${row.name}</a>
    <${Hint}>Run ${row.run_id}, for ${row.target}${row.positive !== null && ` = ${row.positive}`}<//>` },
  { title: "Status", cell: (row) => html`<${Standing} run=${row} />` },
  { title: "Kind", cell: (row) => html`<${Tag} word=${KINDS[row.predictor] ?? row.predictor} />` },
  { title: "Made", cell: (row) => moment(row.created_at) },
  { title: "Rows", look: "number", cell: (row) => number(row.n_rows) },
  { title: "Rules", look: "number", cell: (row) => number(row.rules) },
  { title: "In its test", look: "number", cell: tested },
];

export function Runs() {
  const [search, setSearch] = useState("");
  const runs = useLoad(async () => ({ search, rows: await listRuns(search) }), [search], { every: POLL_MS, delay: 200 });
  if (runs.value && !runs.value.search && !runs.value.rows.length) return html`<${Welcome} />`;
  const actions = html`
    <${Text} type="search" aria-label="Find runs by name" placeholder="Find by name" value=${search} onChange=${setSearch} />
    ${mayEdit() && html`<a class="button primary" href=${href("mine")}><${Icon} name="plus" />Mine rules</a>`}`;
  return html`
    <${Page} title="Runs" about="A run is a set of rules, and never changes. Of each name, the live run is the one in use." actions=${actions}>
      <${Loaded} from=${runs}>
        ${({ rows }) => rows.length ? html`
          <div class="card flush"><${Grid} rows=${rows} columns=${COLUMNS} id=${(row) => `run-${row.run_id}`} /></div>
          ${rows.length >= MOST && html`<${Hint}>These are the newest ${MOST}, and every live one. The SQL screen reaches the others.<//>`}`
        : html`<${Empty} icon="runs" title="No run has such a name">Try fewer letters.<//>`}
      <//>
    <//>`;
}

const STEPS = [
  ["Load a table", "One row for each customer, loan or part, with a column that says how it turned out."],
  ["Mine its rules", "Choose that column. You get a few rules that say who is at risk, and by how much."],
  ["Put them to work", "Choose how many rows to flag, score new files, and keep the rules fresh on a schedule."],
];

function Welcome() {
  const { value: tables } = useLoad(tableNames);
  if (!mayEdit()) return html`<${Page} title="Runs"><${Empty} icon="runs" title="No run yet">Rules appear here once an editor has mined some.<//><//>`;
  const mine = tables?.length > 0 && html`<a class="button primary" href=${href("mine")}>Mine a stored table</a>`;
  return html`
    <${Page} title="From a file to rules" about="Find a few IF-THEN rules that a person can read, check and run as SQL." actions=${mine}>
      <${DropZone} title="Start with a file" onFile=${openFile} />
      <ol class="steps">${STEPS.map(([title, about]) => html`<li class="card"><h2>${title}</h2><${Hint}>${about}<//></li>`)}</ol>
    <//>`;
}

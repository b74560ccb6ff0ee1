// What surrounds the screens of one run.
import { href } from "../address.js";
import { call, download, mayEdit } from "../api.js";
import { count, moment } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Hint, Loaded, Page, Tag, tell } from "../parts/basics.js";
import { Confirm, Downloads } from "../parts/buttons.js";
import { Field } from "../parts/controls.js";
import { Standing, loadRun } from "../parts/rules.js";
import { KINDS, ranks } from "../parts/scores.js";
import { Compare } from "./run/compare.js";
import { Edit } from "./run/edit.js";
import { Explain } from "./run/explain.js";
import { Finding } from "./run/finding.js";
import { Flag } from "./run/flag.js";
import { History } from "./run/history.js";
import { Report } from "./run/report.js";
import { Score } from "./run/score.js";

const FORMATS = { SQL: "sql", Excel: "xlsx", CSV: "csv", JSON: "json", PMML: "pmml", Text: "txt" };

const tabsOf = (run) =>
  [
    ["rules", "Rules", Finding],
    ranks(run) && run.kind === "classes" && run.rules.length > 0 && ["flag", "Flag rows", Flag],
    ["edit", mayEdit() ? "Edit" : "Try changes", Edit],
    ["compare", "Compare", Compare],
    ["score", "Score", Score],
    ["explain", "Explain", Explain],
    ["history", "History", History],
    ["report", "Report", Report],
  ].filter(Boolean);

export function Run({ id, tab, search }) {
  const loaded = useLoad(() => loadRun(id));
  const run = loaded.value;
  if (!run) return html`<${Page} title="Run ${id}" back="Runs"><${Loaded} from=${loaded} /><//>`;
  const tabs = tabsOf(run);
  const [current, , Screen] = tabs.find(([name]) => name === tab) ?? tabs[0];
  const about = html`
    Run ${run.run_id} · ${count(run.n_rows, "row")} of <a href=${href("tables", run.table_name)}>${run.table_name}</a> · <time>${moment(run.created_at)}</time>`;
  const tags = html`<${Standing} run=${run} /><${Tag} word=${KINDS[run.predictor] ?? run.predictor} />`;
  return html`
    <${Page} title=${run.name} back="Runs" tags=${tags} about=${about} actions=${html`<${Actions} run=${run} onChange=${loaded.reload} />`}>
      <nav class="tabs" aria-label="This run">
        ${tabs.map(([name, label]) => html`<a href=${href("runs", run.run_id, name)} aria-current=${name === current ? "page" : null}>${label}</a>`)}
      </nav>
      <${Screen} run=${run} search=${search} />
    <//>`;
}

function Actions({ run, onChange }) {
  const { run_id: id, name, promoted } = run;
  const exporting = (out, score = false) => () => download("export", { run: id, out, score });
  const choices = {
    Report: () => download("report", { run: id, out: `report-${id}.html` }),
    ...Object.fromEntries(Object.entries(FORMATS).map(([label, suffix]) => [label, exporting(`rules-${id}.${suffix}`)])),
    ...(run.kind === "classes" && { "Probability in SQL": exporting(`score-${id}.sql`, true) }),
  };
  const deciding = (verb, request) => async ({ reason }) => {
    const { run_id } = await call(verb, { ...request, reason: reason || null });
    tell(`Run ${run_id} is now the live run of ${name}.`);
    onChange();
  };
  const reason = html`<${Field} label="Reason" help="It is kept in the log, with your name.">${(tie) => html`<input ...${tie} name="reason" autocomplete="off" />`}<//>`;
  const isPromoted = promoted.at(-1) === id;
  return html`
    <${Downloads} choices=${choices} />
    ${mayEdit() && html`
      <a class="button" href=${href("mine", { run: id })}>Mine again</a>
      <a class="button" href=${href("schedule", { run: id })}>Schedule</a>
      ${!isPromoted && html`
        <${Confirm} label="Promote" look="primary" title="Promote run ${id}?" agree="Promote run ${id}" action=${deciding("promote", { run: id })}>
          <${Hint}>
            ${run.live_run_id === id ? "It is live only for being the newest." : `It takes the place of run ${run.live_run_id} wherever ${name} is used.`}
            ${" "}Once it is promoted, later runs are only proposals.
          <//>
          ${reason}
        <//>`}
      ${isPromoted && promoted.length > 1 && html`
        <${Confirm} label="Roll back" isDanger title="Roll ${name} back to run ${promoted.at(-2)}?" agree="Roll back to run ${promoted.at(-2)}"
          action=${deciding("rollback", { name })}>
          <${Hint}>That run was promoted before this one, and becomes live again. This run stays.<//>
          ${reason}
        <//>`}`}`;
}

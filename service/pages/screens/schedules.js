import { href } from "../address.js";
import { call, mayEdit, query, session } from "../api.js";
import { cronInWords } from "../cron.js";
import { moment } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Card, Empty, Hint, Loaded, Page, RunLink, Sentence, Tag, tell } from "../parts/basics.js";
import { Act, Confirm } from "../parts/buttons.js";
import { Icon } from "../parts/icons.js";
import { Grid } from "../parts/table.js";

const POLL_MS = 2000;
const MOST_ALERTS = 20;

const listAll = () =>
  Promise.all([
    query(`
      SELECT s.*, coalesce(j.finished_at, j.created_at) AS last_at
      FROM mining.schedules s LEFT JOIN mining.jobs j ON j.job_id = s.last_job_id ORDER BY s.name`),
    query(`FROM mining.alerts ORDER BY alert_id DESC LIMIT ${MOST_ALERTS}`),
  ]);

function delivery({ webhook, delivered_at, next_attempt_at, error }) {
  if (!webhook) return html`<${Hint}>None<//>`;
  const [word, kind] = delivered_at ? ["delivered", "done"] : next_attempt_at ? ["sending", "running"] : ["given up", "failed"];
  return html`${webhook} <${Tag} word=${word} kind=${kind} />${!delivered_at && html`<p class="hint wraps">${error}</p>`}`;
}

const ALERTS = [
  { title: "Schedule", look: "lead", cell: ({ schedule, job_id }) => html`<a href=${href("jobs", job_id)}>${schedule}</a>` },
  { title: "What happened", look: "long", cell: ({ text }) => html`<${Sentence} text=${text} />` },
  { title: "When", look: "when", cell: ({ created_at }) => moment(created_at) },
  { title: "Webhook", look: "state", cell: delivery },
];

export function Schedules() {
  const loaded = useLoad(listAll, [], { every: POLL_MS });
  const add = mayEdit() && html`<a class="button primary" href=${href("schedule")}><${Icon} name="plus" />New schedule</a>`;
  const about = `Jobs that run at set times${session.is_local ? ", for as long as roughmine ui is running" : ""}. Each is shown in its own time zone.`;
  return html`
    <${Page} title="Schedules" about=${about} actions=${add}>
      <${Loaded} from=${loaded}>
        ${([schedules, alerts]) => html`
          ${schedules.map((schedule) => html`<${One} key=${schedule.name} schedule=${schedule} onChange=${loaded.reload} />`)}
          ${!schedules.length && html`
            <${Empty} icon="schedules" title="No schedule yet">A schedule mines a table again as its rows change, and raises an alert when the live rules slip.<//>`}
          ${alerts.length > 0 && html`<${Card} flush title="Alerts" about="The newest first."><${Grid} rows=${alerts} columns=${ALERTS} /><//>`}`}
      <//>
    <//>`;
}

function One({ schedule, onChange }) {
  const { name, kind, table_name, target, row_filter, cron, timezone, paused, alert, last_job_id } = schedule;
  const doing = (verb, more) => () => call(`schedule ${verb}`, { name, ...more }).then(onChange);
  const run = () => doing("run")().then(() => tell(`${name} has started.`));
  const actions = mayEdit() && html`
    <${Act} look="small" action=${run}>Run now<//>
    <${Act} look="small" action=${doing(paused ? "resume" : "pause")}>${paused ? "Resume" : "Pause"}<//>
    <a class="button small" href=${href("schedule", { name })}>Edit</a>
    <${Confirm} label="Remove" look="small" isDanger title="Remove the schedule ${name}?" agree="Remove the schedule" action=${doing("remove")}>
      <${Hint}>It fires no more. Its runs stay.<//>
    <//>`;
  const fact = (title, ...content) => html`<div><dt>${title}</dt><dd>${content}</dd></div>`;
  const hint = (text) => text && html`<${Hint}>${text}<//>`;
  const last = html`<a href=${href("jobs", last_job_id)}>Job ${last_job_id}</a> <${Tag} word=${schedule.last_state} />`;
  const what = [
    `${kind} on ${table_name}`,
    target !== null && `for ${target}`,
    row_filter && `where ${row_filter}`,
    schedule.refresh && `refreshed from ${schedule.refresh}`,
    schedule.score_into && `scored into ${schedule.score_into}`,
    schedule.publish && `published to ${schedule.publish}`,
  ];
  return html`
    <${Card} title=${name} about=${what.filter(Boolean).join(", ")} actions=${actions}>
      <dl class="facts">
        ${fact("When", cronInWords(cron) ?? html`<code>${cron}</code>`, hint(timezone))}
        ${fact("Next", paused ? html`<${Tag} word="paused" />` : moment(schedule.next_due, timezone))}
        ${fact("Last job", last_job_id === null ? "None yet" : last, hint(moment(schedule.last_at, timezone)))}
        ${kind === "mine" && fact("Newest run", schedule.last_run_id ? html`<${RunLink} id=${schedule.last_run_id} />` : "None yet", hint(schedule.promote && "Promoted if better"))}
        ${fact("Alerts", [...(alert ?? []), "a failed job"].join(", "), hint(schedule.webhook && `Sent to ${schedule.webhook}`))}
      </dl>
      ${schedule.last_error && html`<p class="notice problem"><span><${Sentence} text=${schedule.last_error} /></span></p>`}
    <//>`;
}

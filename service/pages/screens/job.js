import { useState } from "preact/hooks";
import { call, send } from "../api.js";
import { amount, moment } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Card, Loaded, Notices, Page, Stats } from "../parts/basics.js";
import { JobGrid, POLL_MS, UNFINISHED, holdUp } from "../parts/jobs.js";
import { scoresOf } from "../parts/scores.js";
import { Grid } from "../parts/table.js";

export function Job({ id }) {
  const [hasEnded, setEnded] = useState(false);
  async function load() {
    const request = { job: Number(id) || 0 };
    const job = (await call("jobs", request)).find(({ job_id }) => job_id === request.job);
    const answer = job.state === "done" && !job.run_id && (await send("wait", request));
    setEnded(!UNFINISHED.includes(job.state));
    return { job, answer, cause: job.state === "queued" ? await holdUp() : {} };
  }
  const loaded = useLoad(load, [], { every: !hasEnded && POLL_MS });
  const ended = loaded.value?.job.finished_at;
  return html`
    <${Page} title="Job ${id}" back="Jobs" about=${ended ? `It ended on ${moment(ended)}.` : !loaded.error && "This screen keeps itself up to date."}>
      <${Loaded} from=${loaded}>
        ${({ job, answer, cause }) => html`<${JobGrid} jobs=${[job]} cause=${cause} />${answer && html`<${Outcome} ...${answer} />`}`}
      <//>
    <//>`;
}

function text(value) {
  if (typeof value === "number") return amount(value);
  if (value === null || typeof value !== "object") return String(value ?? "–");
  if (Array.isArray(value)) return value.map((part) => (Array.isArray(part) ? `(${text(part)})` : text(part))).join(", ");
  return Object.entries(value).map(([name, part]) => `${name}: ${text(part)}`).join(", ");
}

const isTable = ([, value]) => Array.isArray(value) && value[0]?.constructor === Object;

// Any method's result: its lists of records as tables, and the rest by name.
function Outcome({ result: { command, notices: _, ...result }, notices }) {
  const parts = Object.entries(result).filter(([, value]) => value !== null && value.length !== 0);
  const columns = [{ title: "Figure", look: "lead", cell: ([name]) => name }, { title: "Value", look: "long", cell: ([, value]) => text(value) }];
  const columnsOf = ([first]) =>
    Object.keys(first).map((title) => ({ title, look: typeof first[title] === "number" ? "number" : null, cell: (row) => text(row[title]) }));
  return html`
    ${command === "evaluate" && html`<${Stats} all=${scoresOf(result, result.positive)} />`}
    <${Notices} all=${notices} />
    <${Card} flush title="Result"><div class="compact figures"><${Grid} rows=${parts.filter((part) => !isTable(part))} columns=${columns} /></div><//>
    ${parts.filter(isTable).map(([name, rows]) => html`<${Card} flush title=${name}><div class="compact"><${Grid} rows=${rows} columns=${columnsOf(rows)} /></div><//>`)}`;
}

// Following a job.
import { useEffect, useRef, useState } from "preact/hooks";
import { href } from "../address.js";
import { call, get, mayEdit, session } from "../api.js";
import { count, moment } from "../format.js";
import { useAction, useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Hint, RunLink, Sentence, Tag } from "./basics.js";
import { Confirm } from "./buttons.js";
import { Grid } from "./table.js";

export const POLL_MS = 1000;
export const UNFINISHED = ["queued", "running"];
// An idle worker takes a job well within this time.
const PATIENCE_MS = 5000;

// What holds up a job that is queued.
export async function holdUp() {
  const [{ broker }, running] = await Promise.all([get("health"), call("jobs", { state: "running" })]);
  return { isDown: broker === "down", isBusy: running.length > 0 };
}

function waiting(job, { isDown, isBusy } = {}) {
  if (isDown) return "Redis is down, so no worker can hear of it.";
  if (isBusy) return "It waits for a worker to be free.";
  if (session.is_local) return "The miner is starting. The first time, that takes a little while.";
  return Date.now() - new Date(job.created_at) > PATIENCE_MS ? "No worker has taken it. Start one with: roughmine worker" : "Waiting for a worker";
}

const Progress = ({ job, cause }) => html`
  <div class="progress">
    <progress key=${job.state} aria-label="Progress" value=${job.state === "running" ? job.progress : undefined} />
    <${Hint}>${job.state === "running" ? job.stage : waiting(job, cause)}<//>
  </div>`;

const Cancel = ({ job: { job_id, kind, table_name } }) => html`
  <${Confirm} label="Cancel" look="small" isDanger title="Cancel job ${job_id}, ${kind} on ${table_name}?" agree="Cancel job ${job_id}"
    action=${() => call("cancel", { job: job_id })}>
    <${Hint}>It stops, and stores nothing.<//>
  <//>`;

export function JobGrid({ jobs, cause }) {
  function progress(job) {
    if (UNFINISHED.includes(job.state)) return html`<${Progress} job=${job} cause=${cause} />`;
    if (job.error) return html`<p><${Sentence} text=${job.error} /></p>`;
    const seconds = Math.ceil((new Date(job.finished_at) - new Date(job.started_at)) / 1000);
    return job.state === "done" && job.started_at && seconds > 0 && html`<${Hint}>It took ${count(seconds, "second")}.<//>`;
  }
  function action(job) {
    if (UNFINISHED.includes(job.state)) return mayEdit() && html`<${Cancel} job=${job} />`;
    return job.run_id ? html`<${RunLink} id=${job.run_id} />` : job.state === "done" && html`<a href=${href("jobs", job.job_id)}>Result</a>`;
  }
  const columns = [
    { title: "Job", look: "lead", cell: (job) => html`
      <a href=${href("jobs", job.job_id)}>Job ${job.job_id}</a>
      <${Hint}>${job.kind} on ${job.table_name}${job.schedule && `, for ${job.schedule}`}<//>` },
    { title: "Submitted", look: "when", cell: (job) => moment(job.created_at) },
    { title: "State", look: "state", cell: (job) => html`<${Tag} word=${job.state} />${job.attempt > 1 && html`<${Hint}>attempt ${job.attempt}<//>`}` },
    { title: "Progress", look: "long", cell: progress },
    { title: "Outcome", look: "last", cell: action },
  ];
  return html`<div class="card flush jobs"><${Grid} rows=${jobs} columns=${columns} id=${(job) => `job-${job.job_id}`} step=${Infinity} /></div>`;
}

// `follow(verb, request)` submits a job, and `onDone` gets its result and id, unless the user has gone elsewhere by then.
// The rest is as for `useAction`.
export function useJob(onDone) {
  const [job, setJob] = useState(null);
  const isShown = useRef(true);
  useEffect(() => () => (isShown.current = false), []);
  async function follow(verb, request) {
    const { job_id } = await call(verb, request);
    try {
      while (isShown.current) {
        const result = await call("wait", { job: job_id });
        if (result.pending) setJob(result.pending);
        else return isShown.current && onDone(result, job_id);
      }
    } finally {
      setJob(null);
    }
  }
  return { ...useAction(follow), follow, job };
}

export function Underway({ job, isBare }) {
  const isQueued = job?.state === "queued";
  const { value: cause } = useLoad(() => (isQueued ? holdUp() : {}), [isQueued], { every: isQueued && POLL_MS });
  return job && html`<div class="underway" role="status"><${Progress} job=${job} cause=${cause} />${!isBare && html`<${Cancel} job=${job} />`}</div>`;
}

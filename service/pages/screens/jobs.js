import { useRef } from "preact/hooks";
import { call } from "../api.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Empty, Hint, Loaded, Page } from "../parts/basics.js";
import { JobGrid, POLL_MS, UNFINISHED, holdUp } from "../parts/jobs.js";

const MOST = 200;

async function listJobs() {
  // The newest are asked for last, so that a job which ends meanwhile is seen as it ended.
  const unfinished = await Promise.all(UNFINISHED.map((state) => call("jobs", { state })));
  const newest = await call("jobs", { last: MOST });
  const jobs = new Map([...unfinished.flat(), ...newest].map((job) => [job.job_id, job]));
  return { jobs, cause: unfinished[0].length ? await holdUp() : {}, isCut: newest.length === MOST };
}

export function Jobs() {
  const loaded = useLoad(listJobs, [], { every: POLL_MS });
  const shown = useRef([]);
  function show({ jobs, cause, isCut }) {
    // A new row would move the button that is being pointed at.
    const isHeld = document.querySelector("tbody button:hover");
    shown.current = isHeld ? shown.current.map((job) => jobs.get(job.job_id) ?? job) : [...jobs.values()].sort((a, b) => b.job_id - a.job_id);
    if (!jobs.size) return html`<${Empty} icon="jobs" title="No job yet">Mining, tests and schedules appear here, with their progress.<//>`;
    return html`
      <${JobGrid} jobs=${shown.current} cause=${cause} />
      ${isCut && html`<${Hint}>These are the newest ${MOST}, and any that are unfinished. The SQL screen reaches the others.<//>`}`;
  }
  return html`<${Page} title="Jobs" about="This screen keeps itself up to date."><${Loaded} from=${loaded}>${show}<//><//>`;
}

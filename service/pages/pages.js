// The server's pages. Each is a function from the rest of the address to its elements.
import { SignedOut, download, file, health, query, send, shown } from "./api.js";
import { button, confirmed, element, hint, link, moment, number, page, percent, result, table, tag, update } from "./elements.js";

const MOST = 200;
// The pages that keep themselves up to date.
const POLL_MS = { jobs: 1000, schedules: 2000 };
// An idle worker takes a job well within this time.
const PATIENCE_MS = 5000;
const UNFINISHED = ["queued", "running"];
const KINDS = { segments: "segments", scorecard: "scorecard", first_match: "list", vote: "vote" };
const FORMATS = { SQL: "sql", Excel: "xlsx", CSV: "csv", JSON: "json", PMML: "pmml", Text: "txt" };
const [main, nav, signIn, trouble] = ["main", "nav", "#sign-in", "#trouble"].map((one) => document.querySelector(one));
const from = (name) => `FROM main."${name.replaceAll('"', '""')}"`;
const report = (id) => id && link(`Run\u00a0${id}`, "runs", id);
const newest = (rows) => rows.length === MOST && hint(`These are the newest ${MOST}. The SQL page reaches the others.`);

const ranks = (run) => ["segments", "scorecard"].includes(run.predictor);

// Accuracy says little of rules that rank rows by a rare outcome.
function tested(run) {
  if (!ranks(run)) return run.baseline !== null && [`Accuracy ${percent(run.estimated_accuracy)}`, hint(`against a baseline of ${percent(run.baseline)}`)];
  return run.auc !== null && [`AUC ${run.auc.toFixed(3)}`, hint(`riskiest tenth: ${percent(run.top_tenth)} of cases`)];
}

async function runs(id) {
  if (id) return run(id);
  const rows = await query(`
    SELECT run_id, name, n_rows, estimated_accuracy, baseline, created_at, predictor, target, positive,
      (estimate ->> 'auc')::DOUBLE AS auc, (estimate ->> '$.gains[1]')::DOUBLE AS top_tenth,
      (SELECT count(*) FROM mining.rules WHERE run_id = r.run_id) AS rules
    FROM mining.runs r ORDER BY run_id DESC LIMIT ${MOST}`);
  const columns = [
    ["Run", (row) => report(row.run_id)],
    ["Name", (row) => [link(row.name, "runs", row.run_id), ranks(row) && hint(`Ranks by ${row.target} = ${row.positive}`)]],
    ["Kind", (row) => tag(KINDS[row.predictor] ?? row.predictor)],
    ["Mined", (row) => moment(row.created_at)],
    ["Rows", (row) => number(row.n_rows), true],
    ["Rules", (row) => number(row.rules), true],
    ["In its test", tested, true],
  ];
  const empty = "No run yet. Make one with: roughmine mine SOURCE --target COLUMN";
  return [page("Runs", "Open a run to read its report.", table(rows, columns, { empty }), newest(rows))];
}

async function run(id) {
  const html = await file("report", { run: id, out: "report.html" });
  // Without its own origin, a report cannot reach the token.
  const frame = element("iframe", { title: `Report of run ${id}`, sandbox: "allow-scripts", srcdoc: await html.text() });
  const exporting = (name, out, score = false) =>
    button(name, guarded(async () => download(await file("export", { run: id, out, score }), out)));
  const exports = Object.entries(FORMATS).map(([name, suffix]) => exporting(name, `rules-${id}.${suffix}`));
  exports.push(exporting("Probability in SQL", `score-${id}.sql`, true));
  const saving = button("Report", () => download(html, `report-${id}.html`));
  return [element("div", { className: "page bar" }, link("← All runs", "runs"), hint("Download"), saving, exports), frame];
}

async function tables(name) {
  if (name) return preview(name);
  const rows = await query(`
    SELECT name, kind, column_count, (SELECT max(run_id) FROM mining.runs WHERE table_name = t.name) AS run_id
    FROM (
      SELECT table_name AS name, 'table' AS kind, column_count, database_name, schema_name
      FROM duckdb_tables() UNION ALL
      SELECT view_name, 'view', column_count, database_name, schema_name FROM duckdb_views() WHERE NOT internal
    ) t WHERE database_name = current_database() AND schema_name = 'main' ORDER BY lower(name)`);
  // DuckDB's estimate of a table's size includes deleted rows. A view may take any time to count.
  const counts = rows.flatMap(({ name, kind }, i) => (kind === "table" ? `SELECT ${i} i, count(*) n ${from(name)}` : []));
  for (const { i, n } of counts.length ? await query(counts.join(" UNION ALL ")) : []) rows[i].n_rows = n;
  const columns = [
    ["Name", (row) => link(row.name, "tables", row.name)],
    ["Kind", (row) => tag(row.kind)],
    ["Newest run", (row) => report(row.run_id)],
    ["Rows", (row) => number(row.n_rows), true],
    ["Columns", (row) => number(row.column_count), true],
  ];
  const empty = "No table yet. Store one with: roughmine load FILE";
  return [page("Tables", "Open a table to see its columns and first rows.", table(rows, columns, { empty }))];
}

async function preview(name) {
  const [first, [{ n }]] = await Promise.all([shown(`${from(name)} LIMIT 50`), query(`SELECT count(*) n ${from(name)}`)]);
  return [page(name, `The first ${first.rows.length} of ${number(n)} rows.`, result(first))];
}

async function jobs(id) {
  if (id) return job(Number(id));
  const asked = [{ last: MOST }, ...UNFINISHED.map((state) => ({ state }))];
  const lists = await Promise.all(asked.map(async (request) => (await send("jobs", request)).result));
  const rows = [...new Map(lists.flat().map((job) => [job.job_id, job])).values()].sort((a, b) => b.job_id - a.job_id);
  const shown = await jobTable(rows, rows.some((job) => job.state === "running"));
  const older = lists[0].length === MOST && hint(`These are the newest ${MOST}, and any that are unfinished. The SQL page reaches the others.`);
  return [page("Jobs", "This page keeps itself up to date.", shown, older)];
}

async function jobTable(rows, isBusy) {
  const broker = rows.some((job) => job.state === "queued") && (await health()).broker;
  const waiting = (job) => {
    if (broker === "down") return "Redis is down, so no worker can hear of it.";
    if (isBusy) return "It waits for a worker to be free.";
    return Date.now() - new Date(job.created_at) > PATIENCE_MS ? "No worker has taken it. Start one with: roughmine worker" : "";
  };
  const progress = (job) => {
    if (job.state === "running") return [element("progress", { value: job.progress }), hint(job.stage)];
    return job.state === "queued" ? hint(waiting(job)) : job.error;
  };
  const cancel = (job) => async () => {
    const question = `Cancel job ${job.job_id}, ${job.kind} on ${job.table_name}?`;
    if (await confirmed(question, `Cancel job ${job.job_id}`)) await send("cancel", { job: job.job_id });
  };
  const action = (job) => {
    if (UNFINISHED.includes(job.state)) return button("Cancel", guarded(cancel(job)));
    return report(job.run_id) ?? (job.state === "done" && link("Result", "jobs", job.job_id));
  };
  const columns = [
    ["Job", (job) => job.job_id],
    ["Kind", (job) => [job.kind, job.schedule && hint(job.schedule)]],
    ["Table", (job) => job.table_name],
    ["Submitted", (job) => moment(job.created_at)],
    ["State", (job) => [tag(job.state), job.attempt > 1 && hint(`attempt ${job.attempt}`)]],
    ["Progress", progress],
    ["", action, true],
  ];
  return table(rows, columns, { empty: "No job yet.", key: (job) => `job-${job.job_id}` });
}

async function job(id) {
  const own = (await send("jobs", { job: id })).result.find((job) => job.job_id === id);
  const isBusy = own.state === "queued" && (await send("jobs", { state: "running" })).result.length > 0;
  const shown = await jobTable([own], isBusy);
  if (UNFINISHED.includes(own.state)) return [page(`Job ${id}`, "This page keeps itself up to date.", shown)];
  const value = own.state === "done" && !own.run_id ? (await send("wait", { job: id })).result : {};
  const short = (_, part) => (typeof part === "number" && !Number.isInteger(part) ? Number(part.toPrecision(4)) : part);
  const text = (value) => (typeof value === "string" ? value : JSON.stringify(value, short, " ").replaceAll(/\n */g, " "));
  const figures = Object.entries(value).filter(([, figure]) => figure !== null);
  const columns = [["Result", ([name]) => name], ["Value", ([, figure]) => text(figure)]];
  const outcome = element("div", { className: "final" }, figures.length > 0 && table(figures, columns, { className: "figures" }));
  return [page(`Job ${id}`, `It ended on ${moment(own.finished_at)}.`, shown, outcome)];
}

async function schedules() {
  const rows = await query(`
    SELECT s.*, coalesce(j.finished_at, j.created_at) AS last_at
    FROM mining.schedules s LEFT JOIN mining.jobs j ON j.job_id = s.last_job_id ORDER BY s.name`);
  const runs = (row) => [
    `${row.kind} on ${row.table_name}`,
    row.target !== null && hint(`for ${row.target}`),
    row.row_filter && hint(`where ${row.row_filter}`),
  ];
  const last = (row) =>
    row.last_job_id !== null && [
      link(`Job ${row.last_job_id}`, "jobs", row.last_job_id),
      " ",
      tag(row.last_state),
      hint(moment(row.last_at, row.timezone)),
      row.last_error && hint(row.last_error),
    ];
  const columns = [
    ["Name", (row) => row.name],
    ["Runs", runs],
    ["When", (row) => [element("code", {}, row.cron), hint(row.timezone)]],
    ["State", (row) => tag(row.paused ? "paused" : "active")],
    ["Next", (row) => !row.paused && moment(row.next_due, row.timezone)],
    ["Last job", last],
    ["Newest run", (row) => report(row.last_run_id)],
  ];
  const empty = 'No schedule yet. Add one with: roughmine schedule add NAME --table T --target C --cron "0 3 * * *"';
  const about = "Jobs that run at set times, each shown in its own time zone. This page keeps itself up to date.";
  return [page("Schedules", about, table(rows, columns, { empty, key: (row) => `schedule-${row.name}` }))];
}

async function sql() {
  // This page asks nothing else, so a dead token would seem to work.
  await query("SELECT 1");
  const value = sessionStorage.query ?? "SELECT run_id, text, strength, accuracy\nFROM mining.latest_rules";
  const box = element("textarea", { value, spellcheck: false, ariaLabel: "Query" });
  const submit = element("button", { className: "primary" }, "Run");
  const answer = element("div", { id: "answer" });
  submit.onclick = guarded(async () => {
    submit.disabled = true;
    answer.replaceChildren();
    const { columns, rows, cut } = await shown(box.value, 1000).finally(() => (submit.disabled = false));
    const size = `${number(rows.length)} ${rows.length === 1 ? "row" : "rows"}`;
    const told = cut ? `Cut off after ${size}. The command roughmine sql gives more.` : size;
    // A plan is a drawing, whose lines must meet.
    if (columns.length === 1 && columns[0].type === "PLAN") return answer.append(element("pre", {}, rows.join("\n")));
    answer.append(hint(told), result({ columns, rows }));
  });
  box.oninput = () => (sessionStorage.query = box.value);
  box.onkeydown = (event) => void (event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit.click());
  const about = "One read-only SELECT on your tables and the mining views. Ctrl+Enter runs it.";
  return [page("SQL", about, box, submit, answer)];
}

const PAGES = new Map(Object.entries({ runs, tables, jobs, schedules, sql }));
let visit = 0;

function complain(error) {
  if (error instanceof SignedOut) signOut();
  trouble.textContent = error.message;
  trouble.hidden = false;
}

function guarded(action) {
  return () => {
    trouble.hidden = true;
    return action().catch(complain);
  };
}

// An address that was typed by hand may have a bare %.
function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

async function show() {
  const own = ++visit;
  nav.hidden = !sessionStorage.token;
  signIn.hidden = !nav.hidden;
  main.replaceChildren();
  if (nav.hidden) return;
  const [, wanted, ...rest] = location.hash.split("/").map(decoded);
  const name = PAGES.has(wanted) ? wanted : "runs";
  for (const tab of nav.querySelectorAll("a")) tab.ariaCurrent = tab.hash === `#/${name}` ? "page" : null;
  main.append(page("", "Loading…"));
  let drawn, failed;
  do {
    try {
      const parts = await PAGES.get(name)(...rest);
      if (own !== visit) return;
      if (drawn) update(main.firstChild, parts[0]);
      else main.replaceChildren(...parts);
      if (failed) trouble.hidden = true;
      [drawn, failed] = [true, false];
    } catch (error) {
      if (own !== visit) return;
      if (!drawn) main.replaceChildren();
      failed = true;
      complain(error);
    }
    await new Promise((resolve) => setTimeout(resolve, POLL_MS[name]));
  } while (name in POLL_MS && !main.querySelector(".final") && own === visit);
}

function signOut() {
  sessionStorage.clear();
  show();
}

signIn.onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.token = signIn.token.value.trim();
  signIn.reset();
  guarded(show)();
};
document.querySelector("#sign-out").onclick = signOut;
window.onhashchange = guarded(show);
guarded(show)();

// The runs of one name: each rule from run to run, and who promoted what.
import { useEffect, useRef } from "preact/hooks";
import { literal, query } from "../../api.js";
import { count, moment, number, percent } from "../../format.js";
import { useLoad } from "../../hooks.js";
import { html } from "../../html.js";
import { Card, Hint, Loaded, RunLink, Tag } from "../../parts/basics.js";
import { Trend } from "../../parts/charts.js";
import { Premise, Standing, ownFigure } from "../../parts/rules.js";
import { headScore, ranks, testedOn } from "../../parts/scores.js";
import { Grid } from "../../parts/table.js";

const MOST_RUNS = 30;
const MOST_RULES = 100;

async function loadHistory({ name, target, run_id }) {
  const runs = await query(`
    SELECT r.created_at, r.n_rows, r.predictor, r.estimate::VARCHAR AS estimate, run_id, d.* EXCLUDE (run_id, name, created_at)
    FROM mining.runs r LEFT JOIN mining.drift d USING (run_id) WHERE r.name = ${literal(name)} AND target = ${literal(target)}
    ORDER BY run_id = ${run_id} DESC, run_id DESC LIMIT ${MOST_RUNS}`);
  runs.sort((a, b) => a.run_id - b.run_id);
  const among = `run_id IN (${runs.map((run) => run.run_id)})`;
  const [rules, changes, promotions] = await Promise.all([
    query(`FROM mining.rules WHERE ${among} AND rank <= ${MOST_RULES} ORDER BY run_id, rank`),
    query(`FROM mining.rule_changes WHERE ${among} AND least(rule_id, previous_rule_id) <= ${MOST_RULES} ORDER BY run_id`),
    query(`FROM mining.promotions WHERE name = ${literal(name)} ORDER BY promotion_id DESC`),
  ]);
  return { runs, promotions, lines: followed(rules, changes) };
}

// Each rule's versions, by run. A rule is followed by its key, or else by the comparison that its run stored.
function followed(rules, changes) {
  const later = new Map(changes.map((change) => [`${change.run_id} ${change.rule_id}`, change]));
  const earlier = new Map(changes.map((change) => [`${change.previous_run_id} ${change.previous_rule_id}`, change]));
  const known = new Map();
  for (const rule of rules) {
    const own = `${rule.run_id} ${rule.rule_id}`;
    const change = later.get(own);
    const candidates = [known.get(rule.rule_key), known.get(`${change?.previous_run_id} ${change?.previous_rule_id}`)];
    const line = candidates.find((line) => line && !line.has(rule.run_id)) ?? new Map();
    line.set(rule.run_id, { ...rule, change: change?.change, since: earlier.get(own) });
    known.set(own, line).set(rule.rule_key ?? own, line);
  }
  return [...new Set(known.values())];
}

export function History({ run, search }) {
  const loaded = useLoad(() => loadHistory(run), [run.promoted]);
  function show({ runs, promotions, lines }) {
    const rank = (line) => line.get(run.run_id)?.rank ?? MOST_RULES + 1;
    const isCut = runs.length === MOST_RUNS || run.rules.length > MOST_RULES;
    return html`
      <${Card} flush title="Each rule, from run to run"
        about="Each is counted alone, whatever comes before it. Open one to see its versions.${isCut ? ` This covers the first ${MOST_RULES} rules of ${MOST_RUNS} runs at most.` : ""}">
        ${lines.toSorted((a, b) => rank(a) - rank(b)).map((line) => html`
          <${Line} run=${run} runs=${runs} line=${line} isWanted=${String(line.get(run.run_id)?.rule_id) === search.rule} />`)}
      <//>
      <${Card} flush title="Runs of ${run.name}"><${Grid} rows=${runs.toReversed()} columns=${runColumns(run)} /><//>
      <${Card} flush title="Promotions" about=${!promotions.length && "None yet, so the newest run is live."}>
        ${promotions.length > 0 && html`<${Grid} rows=${promotions} columns=${PROMOTIONS} />`}
      <//>`;
  }
  return html`<${Loaded} from=${loaded}>${show}<//>`;
}

const premise = ({ text }) => text.replace(/^IF (.*) THEN .*$/s, "$1 ");

function Line({ run, runs, line, isWanted }) {
  const box = useRef(null);
  useEffect(() => void (isWanted && box.current.scrollIntoView({ block: "center" })), []);
  const { title, of, write } = ownFigure(run);
  const versions = [...line.values()];
  const own = line.get(run.run_id);
  const shown = own ?? versions.at(-1);
  const onNewRows = ({ since }) =>
    (since?.new_precision ?? null) === null ? "–" : html`${percent(since.new_precision)}<${Hint}>of ${count(since.new_strength, "row")}<//>`;
  const columns = [
    { title: "Run", look: "state", cell: ({ run_id }) => html`<${RunLink} id=${run_id} />` },
    { title: "Rule", look: "long", cell: ({ text, change }) => html`${text} ${change && html`<${Tag} word=${change} />`}` },
    { title: "Rows", look: "number", cell: ({ strength }) => number(strength) },
    { title, look: "number", cell: (version) => write(of(version)) },
    run.kind === "classes" && { title: "On later rows", look: "number", cell: onNewRows },
  ];
  return html`
    <details class="line" ref=${box} open=${isWanted}>
      <summary>
        <span class="hint">${own?.rule_id}</span>
        <span>
          ${own ? html`<${Premise} run=${run} id=${own.rule_id} />` : premise(shown)}${!ranks(run) && html`<span class="null">then</span> ${shown.decision}`} ${!own && html`<${Tag} word="not in this run" kind="" />`}
          <small>In ${number(line.size)} of ${count(runs.length, "run")}</small>
        </span>
        <${Trend} values=${runs.map(({ run_id }) => (line.has(run_id) ? of(line.get(run_id)) : null))} />
        <span class="number"><b>${write(of(shown))}</b><small>${title.toLowerCase()}</small></span>
      </summary>
      <div class="compact"><${Grid} rows=${versions.toReversed()} columns=${columns} /></div>
    </details>`;
}

function runColumns(run) {
  function tested(row) {
    const estimate = JSON.parse(row.estimate);
    const score = headScore({ ...row, estimate });
    return score ? html`${score.label} ${score.value}<${Hint}>on ${testedOn(estimate)}<//>` : "–";
  }
  function since(row) {
    const score = headScore(run);
    const value = row[`new_${score?.name}`] ?? null;
    return value === null ? "–" : html`${score.label} ${score.write(value)}<${Hint}>run ${row.previous_run_id}, on ${count(row.new_rows, "row")}<//>`;
  }
  const changes = (row) => ["came", "went", "shifted", "kept"].filter((kind) => row[kind]).map((kind) => `${row[kind]} ${kind}`).join(", ") || "–";
  return [
    { title: "Run", look: "lead", cell: ({ run_id }) => html`<${RunLink} id=${run_id} /> <${Standing} run=${{ ...run, run_id }} />` },
    { title: "Made", cell: ({ created_at }) => moment(created_at) },
    { title: "Rules", cell: changes },
    { title: "Rows", look: "number", cell: ({ n_rows }) => number(n_rows) },
    { title: "In its test", look: "number", cell: tested },
    { title: "The live rules on new rows", look: "number", cell: since },
  ];
}

const PROMOTIONS = [
  { title: "Decision", look: "lead", cell: ({ action, run_id }) => html`${action === "promote" ? "Promoted" : "Rolled back to"} <${RunLink} id=${run_id} />` },
  { title: "When", cell: ({ created_at }) => moment(created_at) },
  { title: "By", cell: ({ promoted_by }) => promoted_by },
  { title: "Reason", look: "long", cell: ({ reason }) => reason },
];

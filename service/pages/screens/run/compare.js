// A run beside the live one, or any other.
import { go } from "../../address.js";
import { literal, query, send } from "../../api.js";
import { count, number, percent } from "../../format.js";
import { useLoad } from "../../hooks.js";
import { html } from "../../html.js";
import { Card, Empty, Hint, Loaded, Notices, Stats, Tag } from "../../parts/basics.js";
import { Select } from "../../parts/controls.js";
import { Outcome, Premise, loadRun, ownFigure } from "../../parts/rules.js";
import { ranks, scoresOf, testedOn } from "../../parts/scores.js";
import { Grid } from "../../parts/table.js";

const MOST_OTHERS = 100;
const CHANGES = ["came", "went", "shifted", "now flagged", "no longer flagged", "kept"];

const listOthers = ({ run_id, name, target, live_run_id }) =>
  query(`
    SELECT run_id, name FROM mining.runs WHERE run_id <> ${run_id} AND target = ${literal(target)}
    ORDER BY run_id = ${live_run_id} DESC, name = ${literal(name)} DESC, run_id > ${run_id}, run_id DESC LIMIT ${MOST_OTHERS}`);

export function Compare({ run, search }) {
  const others = useLoad(() => listOthers(run));
  function show(all) {
    if (!all.length) return html`<${Empty} icon="compare" title="Nothing to compare with yet">This is the only run for ${run.target}. Edit its rules or mine again, and see here what changed.<//>`;
    const other = Number(search.with) || all[0].run_id;
    const choices = all.map(({ run_id, name }) => [run_id, `Run ${run_id} of ${name}${run_id === run.live_run_id ? " (live)" : ""}`]);
    return html`
      <label class="inline">Compare with <${Select} value=${other} choices=${choices} onChange=${(id) => go("runs", run.run_id, "compare", { with: id })} /></label>
      <${Difference} key=${other} run=${run} other=${other} />`;
  }
  return html`<${Loaded} from=${others}>${show}<//>`;
}

function Difference({ run, other }) {
  const loaded = useLoad(() => Promise.all([send("diff", { old: other, new: run.run_id }), loadRun(other)]));
  return html`
    <${Loaded} from=${loaded}>
      ${([{ result, notices }, earlier]) => html`
        ${result.flags && html`<${Flags} run=${run} other=${other} flags=${result.flags} />`}
        <${Changes} run=${run} earlier=${earlier} changes=${result.changes} />
        <${Scores} run=${run} other=${other} diff=${result} />
        <${Notices} all=${notices} />`}
    <//>`;
}

function Flags({ run, other, flags }) {
  const labels = { only_new: "Flagged only by this run", only_old: `Flagged only by run ${other}`, both: "Flagged by both", neither: "Flagged by neither" };
  const all = Object.entries(labels).map(([name, label]) => {
    const { rows, rate } = flags[name];
    return { label, value: number(rows), about: rows ? `${percent(rate)} of these rows are cases.` : "No row." };
  });
  return html`<${Stats} all=${all} />`;
}

const isFlagged = (run, id) => run.segments.some(({ rule_id, flagged }) => rule_id === id && flagged);

function Version({ run, id }) {
  if (id === null) return html`<span class="null">–</span>`;
  const rule = run.rules[id - 1];
  const { title, of, write } = ownFigure(run);
  const then = run.predictor !== "segments" && html`<i>then</i> <${Outcome} run=${run} rule=${rule} />`;
  return html`
    <p class="premise"><${Premise} run=${run} id=${id} />${then}</p>
    <${Hint}>Rule ${id} matches ${count(rule.strength, "row")}${of(rule) !== null && `, ${title.toLowerCase()} ${write(of(rule))}`} ${isFlagged(run, id) && html`<${Tag} word="flagged" />`}<//>`;
}

// Each kind of change has its own list, so that many of one cannot hide another.
function Changes({ run, earlier, changes }) {
  function kindOf({ change, rule_id, previous_rule_id }) {
    const [was, is] = [isFlagged(earlier, previous_rule_id), isFlagged(run, rule_id)];
    return change !== "kept" || was === is || run.predictor !== earlier.predictor ? change : is ? "now flagged" : "no longer flagged";
  }
  const groups = Object.groupBy(changes, kindOf);
  const columns = [
    { title: "Change", look: "state", cell: (row) => html`<${Tag} word=${kindOf(row)} kind=${row.change === kindOf(row) ? row.change : "shifted"} />` },
    { title: `In run ${earlier.run_id}`, look: "long", cell: (row) => html`<${Version} run=${earlier} id=${row.previous_rule_id} />` },
    { title: "In this run", look: "long", cell: (row) => html`<${Version} run=${run} id=${row.rule_id} />` },
  ];
  const kinds = CHANGES.filter((kind) => groups[kind]);
  const list = (kind) => html`<${Grid} key=${kind} rows=${groups[kind]} columns=${columns} step=${20} />`;
  return html`
    <${Card} flush title="Rules" about=${kinds.map((kind) => `${number(groups[kind].length)} ${kind}`).join(", ") || "Neither run has a rule."}>
      <div class="changes">
        ${kinds.filter((kind) => kind !== "kept").map(list)}
        ${groups.kept && html`<details class="more"><summary>The rules that were kept</summary>${list("kept")}</details>`}
      </div>
    <//>`;
}

function Scores({ run, other, diff }) {
  const { previous_estimate: before, new_rows } = diff;
  const rows = scoresOf(run.estimate, ranks(run));
  const onNew = ({ name, write }) => {
    const [value, low, high] = ["", "_low", "_high"].map((end) => diff[`new_${name}${end}`] ?? null);
    return html`${write(value)}${low !== null && html`<${Hint}>${write(low)} to ${write(high)}<//>`}`;
  };
  const columns = [
    { title: "Figure", look: "lead", cell: ({ label }) => label },
    before && { title: `Run ${other}`, about: `on ${testedOn(before)}`, look: "number", cell: ({ name, write }) => write(before[name]) },
    new_rows > 0 && { title: `Run ${other} since`, about: `on ${count(new_rows, "new row")}`, look: "number", cell: onNew },
    { title: "This run", about: run.estimate && `on ${testedOn(run.estimate)}`, look: "number", cell: ({ value }) => html`<b>${value}</b>` },
  ];
  const isUneven = before && run.estimate && testedOn(before) !== testedOn(run.estimate);
  const about = isUneven ? "One run was tested on unseen rows and the other on its own, which flatter it." : "Each run in its own test.";
  return rows.length > 0 && html`<${Card} flush title="Scores" about=${about}><${Grid} rows=${rows} columns=${columns} /><//>`;
}

// What a run found, and its rules.
import { href } from "../../address.js";
import { number, percent, times } from "../../format.js";
import { html } from "../../html.js";
import { Card, Hint, Notices, Stats, Tag } from "../../parts/basics.js";
import { Outcome, Premise, isList, ownFigure, placeColumns } from "../../parts/rules.js";
import { ranks, scoresOf, testedOn } from "../../parts/scores.js";
import { Grid } from "../../parts/table.js";

export function Finding({ run }) {
  const { finding, terms, estimate } = run;
  const isIdle = ranks(run) && run.kind === "classes" && run.rules.length > 0 && !run.bands.some(({ flagged }) => flagged);
  // Advice on flags is given with a link, below.
  const notices = [...run.staleness, ...run.notices.filter((text) => !(isIdle && text.includes("--flag")))];
  return html`
    <section class="finding" aria-label="Finding">
      <h2>${finding.claim} <em>${finding.figures}</em></h2>
      <p>${finding.detail}</p>
      ${terms.length > 0 && html`<ul>${terms.map(([label, text]) => html`<li><b>${label}</b> ${text}</li>`)}</ul>`}
    </section>
    ${isIdle && html`
      <div class="notice"><p>No row is more likely to be a case than not, so none is flagged yet. <a href=${href("runs", run.run_id, "flag")}>Choose how many rows to flag.</a></p></div>`}
    ${estimate && html`
      <${Stats} all=${scoresOf(estimate, ranks(run)).filter(({ name }) => !isIdle || name === "auc").concat(isIdle ? overall(estimate) : [])} />
      <p class="hint under">Counted on ${testedOn(estimate)}, by ${estimate.method}.${run.kind === "classes" && run.positive !== null && ` A case is a row with ${run.target} = ${run.positive}.`}</p>`}
    ${run.predictor === "segments" ? html`<${Segments} run=${run} />` : html`<${Rules} run=${run} />`}
    ${run.predictor === "scorecard" && run.bands.length > 0 && html`
      <${Card} flush title="From points to risk" about="The highest totals first.">
        <${Grid} rows=${run.bands} lookOf=${({ flagged }) => flagged && "flagged"}
          columns=${[{ title: "Points", look: "lead", cell: (band) => html`${band.text} <${Flagged} ...${band} />` }, ...placeColumns(run, run.bands)]} />
      <//>`}
    <${Notices} all=${notices} />`;
}

const overall = ({ base_rate, gains }) => [
  { label: "Overall rate", value: percent(base_rate), about: "Of all rows are cases." },
  ...(gains ? [{ label: "In the riskiest tenth", value: percent(gains[1]), about: "Of all cases. A random tenth would hold 10%." }] : []),
];

const Flagged = ({ flagged }) => flagged && html`<${Tag} word="flagged" />`;

const numbered = (run) => ({
  title: "Rule",
  look: "id",
  cell: ({ rule_id }) => rule_id && html`<a href=${href("runs", run.run_id, "history", { rule: rule_id })} title="This rule's history">${rule_id}</a>`,
});

function Segments({ run }) {
  const columns = [
    numbered(run),
    { title: "Segment", look: "lead rule", cell: (place) => html`<${Premise} run=${run} id=${place.rule_id} />` },
    ...placeColumns(run, run.segments),
    run.segments.some(({ flagged }) => flagged) && { look: "last", cell: Flagged },
  ];
  return html`
    <${Card} flush title=${run.kind === "number" ? "Segments, highest first" : "Segments, riskiest first"} about=${run.how}>
      <${Grid} rows=${run.segments} columns=${columns} lookOf=${({ flagged }) => flagged && "flagged"} />
    <//>`;
}

function Rules({ run }) {
  const figure = ownFigure(run);
  function inPlace({ rule_id, decides }) {
    const [rows, right] = (decides && run.places[rule_id]) || [];
    return rows === undefined ? "–" : html`${number(rows)}${rows > 0 && html`<${Hint}>${percent(right / rows)} right<//>`}`;
  }
  const columns = [
    numbered(run),
    { title: "If", look: "lead rule", cell: ({ rule_id }) => html`<${Premise} run=${run} id=${rule_id} />` },
    { title: "Then", cell: (rule) => html`<${Outcome} run=${run} rule=${rule} />` },
    isList(run) && { title: "Decides", about: "in its place", look: "number", cell: inPlace },
    { title: "Rows", about: "that match", look: "number", cell: ({ strength }) => number(strength) },
    { title: figure.title, about: "among them", look: "number", cell: (rule) => figure.write(figure.of(rule)) },
    run.kind !== "time" && { title: "Lift", about: "times overall", look: "number", cell: ({ lift }) => times(lift) },
  ];
  return run.rules.length > 0 && html`<${Card} flush title="Rules" about=${run.how}><${Grid} rows=${run.rules} columns=${columns} step=${50} /><//>`;
}

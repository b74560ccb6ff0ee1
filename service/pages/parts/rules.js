// A run and its rules, as several screens show them.
import { get, send } from "../api.js";
import { amount, number, percent, times } from "../format.js";
import { html } from "../html.js";
import { Bar, Tag } from "./basics.js";
import { VALUES, ranks } from "./scores.js";

export async function loadRun(run) {
  const [{ result, notices }, described] = await Promise.all([send("rules", { run }), get(`pages/run?${new URLSearchParams({ run })}`)]);
  return { ...result, ...described, staleness: notices };
}

export function Standing({ run: { run_id, live_run_id } }) {
  return html`<${Tag} word=${run_id === live_run_id ? "live" : run_id > live_run_id ? "proposal" : "earlier"} />`;
}

export const Premise = ({ run, id }) =>
  id
    ? html`<span class="premise">${run.phrases[id - 1].map(([column, phrase], i) => html`<span>${i > 0 && html`<i>and </i>`}<b>${column}</b> ${phrase}</span> `)}</span>`
    : "Otherwise: all remaining rows";

export const isList = ({ predictor }) => ["segments", "first_match"].includes(predictor);

// The columns of segments, or of a scorecard's bands of points.
export function placeColumns({ kind }, places) {
  const { title, write } = VALUES[kind];
  const highest = Math.max(...places.map(({ value }) => value));
  const overall = places.map(({ value, lift }) => lift && value / lift).find(Boolean);
  const isDrawn = places.every(({ value }) => value >= 0);
  const isStrong = ({ flagged }) => flagged || kind !== "classes";
  return [
    { title, about: "to expect", look: "long", cell: (place) => html`
      <span class="measure"><b>${write(place.value)}</b>${isDrawn && html`<${Bar} share=${place.value / highest} mark=${overall / highest} isStrong=${isStrong(place)} />`}</span>` },
    kind !== "time" && { title: "Lift", about: "times overall", look: "number", cell: ({ lift }) => times(lift) },
    { title: "Rows", about: "that fall here", look: "number", cell: ({ rows }) => number(rows) },
    kind !== "number" && { title: kind === "time" ? "Events" : "Cases", about: "among them", look: "number", cell: ({ support }) => number(support) },
    kind === "time" && { title: "Median", about: "time to the event", look: "number", cell: ({ median }) => amount(median) },
  ];
}

// What a rule says of a row that it matches, unless it is a segment.
export function Outcome({ run, rule: { decides, decision, weight, value } }) {
  if (!decides) return html`${decision} <${Tag} word="only describes" kind="" />`;
  if (isList(run)) return html`<b>${decision}</b>`;
  if (weight === null) return html`<b>${value < 0 ? "−" : "+"}${amount(Math.abs(value))}</b>`;
  return run.predictor === "vote" ? html`<b>${decision}</b>, weight ${weight}` : html`<b>+${weight}</b> points`;
}

// The figure that says most of a rule, counted alone.
export function ownFigure(run) {
  if (run.kind !== "classes") return { ...VALUES[run.kind], of: ({ mean }) => mean };
  return { title: ranks(run) ? "Rate" : "Accuracy", of: ({ accuracy }) => accuracy, write: percent };
}

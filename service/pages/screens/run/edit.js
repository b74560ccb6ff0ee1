// Changing rules by hand. The server measures each change.
import { useMemo, useState } from "preact/hooks";
import { send } from "../../api.js";
import { listColumns } from "../../catalog.js";
import { cutOf, isUnfinished, readDraft, withCut, withDefault, writeDraft } from "../../draft.js";
import { number } from "../../format.js";
import { useKept, useLoad } from "../../hooks.js";
import { html } from "../../html.js";
import { Card, Notices, Problem, Stats } from "../../parts/basics.js";
import { Select, Text } from "../../parts/controls.js";
import { Icon } from "../../parts/icons.js";
import { isList } from "../../parts/rules.js";
import { SaveRules } from "../../parts/saving.js";
import { ranks, scoresOf } from "../../parts/scores.js";
import { More } from "../../parts/table.js";
import { BLANK, Figures, Rule } from "./rule.js";

// A pause in typing.
const DELAY_MS = 80;
const STEP = 25;

export function Edit({ run }) {
  const original = useMemo(() => readDraft(run), [run.text]);
  const [draft, setDraft] = useKept(`draft ${run.run_id} ${run.created_at}`, original);
  const [most, setMost] = useState(STEP);
  const { value: columns = [] } = useLoad(async () => (await listColumns(run.table_name)).filter(({ name }) => name !== run.target));
  const unchanged = useMemo(() => writeDraft(original, run), [original]);
  const written = useMemo(() => writeDraft(draft, run), [draft]);
  const isChanged = written.text !== unchanged.text;

  const measure = async ({ text, ids }) => ({ ...(await send("try-rules", { run: run.run_id, rules: text })), ids });
  const before = useLoad(() => measure(unchanged));
  const after = useLoad(() => (isChanged ? measure(written) : null), [written], { delay: DELAY_MS });
  const { error, isBusy } = isChanged ? after : before;
  const tried = (isChanged && after.value) || before.value;
  const [, line, mistake] = (!isBusy && error?.message.match(/^Line (\d+), column \d+: (.*)/s)) || [];
  const faulty = written.lines[line];

  const setRules = (rules) => setDraft({ ...draft, rules });
  function move(place, by) {
    setRules(draft.rules.toSpliced(place, 1).toSpliced(place + by, 0, draft.rules[place]));
  }
  function add() {
    const id = Math.max(original.rules.length, ...draft.rules.map(({ id }) => id)) + 1;
    const result = run.kind === "classes" ? (run.positive ?? run.classes.find((label) => label !== run.default_decision)) : "?";
    const weight = isList(run) ? undefined : run.kind === "number" ? "0" : "10";
    setRules([{ id, isNew: true, isOn: true, conditions: [BLANK], result, weight, isFlagged: true }, ...draft.rules]);
  }
  const actions = html`
    <button class="button" onClick=${add}><${Icon} name="plus" />Add a rule</button>
    <button class="button" disabled=${draft === original} onClick=${() => setDraft(original)}>Undo all</button>
    <${SaveRules} run=${run} text=${written.text} label="Save as a new run" disabled=${!isChanged || Boolean(faulty) || draft.rules.some(isUnfinished)} onSaved=${() => setDraft(original)} />`;
  const sample = tried?.result.one_row_in > 1 && `a sample of about one in ${number(tried.result.one_row_in)} of `;
  const lookOf = error ? "stale" : isBusy ? "waiting" : "";
  return html`
    <div class="pinned ${lookOf}" aria-live="polite" aria-busy=${isBusy}>
      ${tried ? html`<${Stats} all=${compared(run, tried.result, before.value?.result)} />` : !error && html`<div class="card loading"><i /><i /></div>`}
    </div>
    <p class="hint under">
      Counted on ${sample}the rows of ${run.table_name}, which flatter rules that were chosen on them.${isChanged && ` Changes are from run ${run.run_id} on the same rows.`}
    </p>
    ${!faulty && !isBusy && html`<${Problem} error=${error} />`}
    <${Card} flush title="Rules" about=${isList(run) ? "A row goes to the first rule that it matches." : "Every rule that matches a row counts."} actions=${actions}>
      <ol class="editor ${lookOf}">
        ${draft.rules.slice(0, most).map((rule, place) => html`
          <${Rule} key=${rule.id} run=${run} rule=${rule} columns=${columns} mistake=${faulty === rule.id && mistake}
            figures=${html`<${Figures} run=${run} tried=${tried?.result} id=${tried?.ids.indexOf(rule.id) + 1 || undefined} />`}
            onChange=${(next) => setRules(next ? draft.rules.with(place, next) : draft.rules.toSpliced(place, 1))}
            onUp=${place > 0 && (() => move(place, -1))} onDown=${place + 1 < draft.rules.length && (() => move(place, 1))} />`)}
      </ol>
      <${More} shown=${most} all=${draft.rules.length} onMore=${() => setMost(most + STEP)} />
      <${Rest} run=${run} draft=${draft} tried=${tried?.result} onChange=${setDraft} />
    <//>
    ${tried && !error && html`<${Notices} all=${tried.notices.filter((text) => !/^(The figures are of a sample|No row matches|Set aside)/.test(text))} />`}`;
}

function compared(run, now, before) {
  return scoresOf(now.estimate, ranks(run)).map((score) => {
    const [value, earlier] = [now, before].map((tried) => tried?.estimate?.[score.name] ?? null);
    const look = ["worse", "", "better"][Math.sign(value - earlier) * score.better + 1];
    const isMoved = before && score.write(earlier) !== score.value;
    return { ...score, change: isMoved && html`<span class="change ${look}">${value > earlier ? "▲" : "▼"} from ${score.write(earlier)}</span>` };
  });
}

// What happens beyond the rules: a scorecard's cut, or the rows that a list leaves.
function Rest({ run, draft, tried, onChange }) {
  const cut = cutOf(draft);
  if (cut !== undefined) {
    const box = html`<${Text} type="number" min="0" class="short" value=${cut} onChange=${(points) => onChange(withCut(draft, points))} />`;
    return html`<div class="rest"><label class="inline">Flag the rows that have at least ${box} points</label></div>`;
  }
  const label = draft.otherwise ?? run.default_decision;
  const choose = (otherwise) => onChange({ ...withDefault(draft, run, otherwise), otherwise });
  return isList(run) && html`
    <div class="rest">
      <div class="inline">
        <b>Otherwise</b>
        ${run.predictor === "segments"
          ? "all remaining rows"
          : html`<${Select} aria-label="Class of the remaining rows" value=${label} choices=${[...(label === null ? [[null, "No prediction"]] : []), ...run.classes]} onChange=${choose} />`}
      </div>
      <${Figures} run=${run} tried=${tried} id=${null} />
    </div>`;
}

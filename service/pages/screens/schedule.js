import { useState } from "preact/hooks";
import { go, href } from "../address.js";
import { call, send, session } from "../api.js";
import { tableNames } from "../catalog.js";
import { DAYS, readCron, writeCron } from "../cron.js";
import { useAction, useLoad } from "../hooks.js";
import { html } from "../html.js";
import { chosen, optionsOf } from "../options.js";
import { Card, Loaded, Page, Problem, tell } from "../parts/basics.js";
import { Submit } from "../parts/buttons.js";
import { Chips, Field, Select, Text } from "../parts/controls.js";
import { Options, submitting } from "../parts/form.js";
import { optionsOfRun, useMining } from "../parts/mining.js";
import { loadRun } from "../parts/rules.js";

const COMMON = ["table", "target", "cron", "timezone", "alert", "webhook", "promote", "name"];
const verbOf = (kind) => `schedule ${kind === "mine" ? "add" : kind}`;

// The address may give the `name` of a schedule to change, or a `run` to keep fresh.
async function initial({ name, run }) {
  const earlier = run && (await loadRun(run));
  const own = (await call("schedule list")).find((schedule) => schedule.name === (name ?? earlier?.name));
  if (own) {
    const { start_from } = own.options;
    const steady = { fresh: !start_from, start_from: start_from === own.name ? null : start_from };
    return { ...own, ...own.options, ...steady, table: own.table_name, where: own.row_filter, replace: true };
  }
  if (name) throw new Error(`There is no schedule ${name}.`);
  const timing = { kind: "mine", cron: "0 3 * * *", timezone: Intl.DateTimeFormat().resolvedOptions().timeZone };
  if (!earlier) return timing;
  // A cut that was chosen on the gains curve is in the rules, and would be lost at the schedule's first run.
  const isWritten = earlier.rules.every(({ origin }) => origin === "written");
  const flag = isWritten && earlier.bands.findLast(({ flagged }) => flagged)?.running_share;
  return { ...optionsOfRun(earlier), ...(flag && { flag: `${Math.ceil(1000 * flag) / 10}%` }), ...timing, table: earlier.table_name };
}

export function Schedule({ search }) {
  const loaded = useLoad(() => Promise.all([tableNames(), initial(search)]));
  const changed = loaded.value?.[1].replace && loaded.value[1].name;
  return html`
    <${Page} title=${changed ? `Edit ${changed}` : "New schedule"} back="Schedules"
      about="Each run starts from the live rules, and changes them only where the data insists.">
      <${Loaded} from=${loaded}>${([tables, values]) => html`<${Form} tables=${tables} initial=${values} />`}<//>
    <//>`;
}

function Form({ tables, initial }) {
  const [values, setValues] = useState(initial);
  const verb = verbOf(values.kind);
  const { columns, own } = useMining(values.table, values);
  const { start, isBusy, error } = useAction(async () => {
    const { notices } = await send(verb, chosen(verb, values));
    if (initial.paused) await call("schedule pause", { name: values.name });
    tell(`The schedule ${values.name} is saved.`, ...notices);
    go("schedules");
  });
  const fields = {
    ...own,
    // A table that is filled from a source need not exist yet, and nor need its columns.
    ...(values.refresh && !columns.length && { target: {} }),
    table: { control: (given) => (values.refresh
      ? html`<${Text} ...${given} suggestions=${tables} required />`
      : html`<${Select} ...${given} choices=${tables} blank="Choose a table" required />`) },
    cron: { help: null, control: (given) => html`<${When} ...${given} />` },
    timezone: { help: null, control: (given) => html`<${Select} ...${given} choices=${[...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])]} />` },
    alert: { isWide: true, help: "Each run checks the live rules on the rows that are new to them. A failed job always raises an alert.", control: (given) => html`<${Limits} ...${given} />` },
    promote: { control: (given) => html`<${Select} ...${given} choices=${[["better", "When it is better"]]} blank="By hand" />` },
  };
  const kinds = Object.keys(session.verbs).filter((name) => optionsOf(name).some((option) => option.name === "cron"));
  return html`
    <${Card}>
      <form class="stack" onSubmit=${submitting(start)}>
        <${Options} key=${verb} verb=${verb} values=${values} onChange=${setValues} common=${COMMON} columns=${values.refresh && !columns.length ? undefined : columns}
          own=${fields} error=${error} hidden=${initial.replace ? ["replace", "name"] : []} />
        <details class="more" open=${initial.kind !== "mine"}>
          <summary>Other analyses</summary>
          <div class="fields">
            <${Field} label="Analysis">
              ${(tie) => html`<${Select} ...${tie} value=${values.kind} onChange=${(kind) => setValues({ ...values, kind })}
                choices=${kinds.map((name) => (name === verbOf("mine") ? "mine" : name.split(" ")[1]))} />`}
            <//>
          </div>
        </details>
        <div class="send">
          <${Problem} error=${error} />
          <div class="actions"><${Submit} isBusy=${isBusy}>Save the schedule<//><a class="button" href=${href("schedules")}>Go back</a></div>
        </div>
      </form>
    <//>`;
}

const EVERY = [["hour", "Every hour"], ["day", "Every day"], ["week", "Every week"], ["month", "On the 1st of each month"], ["other", "By a cron expression"]];

function When({ value, onChange, id }) {
  const [when, setWhen] = useState(() => readCron(value));
  const change = (name) => (part) => {
    const next = { ...when, [name]: part };
    setWhen(next);
    if (next.every !== "other") onChange(writeCron(next));
  };
  return html`
    <div class="inline">
      <${Select} id=${id} value=${when.every} choices=${EVERY} onChange=${change("every")} />
      ${when.every === "week" && html`<${Select} aria-label="Day" value=${when.weekday} choices=${DAYS.map((day, i) => [String(i), day])} onChange=${change("weekday")} />`}
      ${!["hour", "other"].includes(when.every) && html`<${Text} type="time" aria-label="Time of day" required value=${when.time} onChange=${change("time")} />`}
      ${when.every === "other" && html`<${Text} aria-label="Cron expression" required value=${value} onChange=${onChange} />`}
    </div>`;
}

const LIMITS = [
  ["recall<", "Recall falls below"],
  ["precision<", "Precision falls below"],
  ["flagged>", "The share flagged rises above"],
  ["flagged<", "The share flagged falls below"],
  ["auc<", "AUC falls below"],
  ["accuracy<", "Accuracy falls below"],
  ["r2<", "For a number: R² falls below"],
  ["mae>", "For a number: the mean error rises above"],
  ["concordance<", "For a time: concordance falls below"],
];

// A limit that was typed is added on leaving its box, so that none is lost for want of a click.
function Limits({ value, onChange, ...tie }) {
  const [limit, setLimit] = useState(LIMITS[0][0]);
  const [bound, setBound] = useState("");
  function add() {
    if (bound.trim()) onChange([...new Set([...(value ?? []), limit + bound.trim()])]);
    setBound("");
  }
  function press(event) {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  }
  return html`
    <div class="inline limits">
      <${Select} ...${tie} value=${limit} choices=${LIMITS} onChange=${setLimit} />
      <${Text} aria-label="Limit" placeholder="Such as 60%" value=${bound} onChange=${setBound} onBlur=${add} onKeyDown=${press} />
      <button type="button" class="button" onClick=${add}>Add the alert</button>
      <${Chips} value=${value ?? []} onChange=${onChange} />
    </div>`;
}

import { useState } from "preact/hooks";
import { go } from "../address.js";
import { session } from "../api.js";
import { tableNames } from "../catalog.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { chosen, optionsOf } from "../options.js";
import { Card, Loaded, Page } from "../parts/basics.js";
import { Submit } from "../parts/buttons.js";
import { Field, Select } from "../parts/controls.js";
import { DropZone } from "../parts/files.js";
import { Offer, Options, submitting } from "../parts/form.js";
import { Underway, useJob } from "../parts/jobs.js";
import { optionsOfRun, useMining } from "../parts/mining.js";
import { loadRun } from "../parts/rules.js";
import { openFile } from "./load.js";

const COMMON = ["source", "target", "preset", "positive", "flag", "ignore", "event", "where", "name"];

// The address may name the `source`, or a `run` whose options to start with.
export function Mine({ search: { source, run } }) {
  const loaded = useLoad(async () => {
    const [tables, earlier] = await Promise.all([tableNames(), run && loadRun(run)]);
    const values = earlier ? { ...optionsOfRun(earlier), source: earlier.table_name } : { source: source ?? (tables.length === 1 ? tables[0] : null) };
    return { tables, initial: values };
  });
  return html`
    <${Page} title="Mine rules" back="Runs" about="Choose a table and its outcome. Everything else has a default.">
      <${Loaded} from=${loaded}>
        ${(found) => (found.tables.length ? html`<${Form} ...${found} />` : html`<${DropZone} title="First load a file" onFile=${openFile} />`)}
      <//>
    <//>`;
}

function Form({ tables, initial }) {
  const [verb, setVerb] = useState("mine");
  const [values, setValues] = useState(initial);
  const { columns, own } = useMining(values.source, values);
  const { start, isBusy, error, job } = useJob(({ run_id }, job_id) => (verb === "mine" ? go("runs", run_id) : go("jobs", job_id)));
  function change(next) {
    // A table's options name its columns, and a class belongs to its outcome.
    if (next.source !== values.source) setValues({ source: next.source, preset: next.preset });
    else setValues(next.target === values.target ? next : { ...next, positive: null });
  }
  function submit(next) {
    setValues(next);
    start(verb, chosen(verb, next));
  }
  const source = { label: "Table", help: null, control: (given) => html`<${Select} ...${given} choices=${tables} blank="Choose a table" required />` };
  const methods = Object.keys(session.verbs).filter((name) => session.verbs[name].is_job && optionsOf(name).some((option) => option.name === "source"));
  return html`
    <${Card}>
      <form class="stack" onSubmit=${submitting(() => submit(values))}>
        <${Options} key=${verb} verb=${verb} values=${values} onChange=${change} common=${COMMON} columns=${columns} own=${{ ...own, source }} error=${error}
          hidden=${optionsOf(verb).filter((option) => option.is_of_files).map(({ name }) => name)} />
        <details class="more">
          <summary>Other analyses</summary>
          <div class="fields">
            <${Field} label="Analysis" help=${session.verbs[verb].help}>${(tie) => html`<${Select} ...${tie} value=${verb} choices=${methods} onChange=${setVerb} />`}<//>
          </div>
        </details>
        <div class="send">
          ${error && html`<${Offer} text=${error.message} isRefusal verb=${verb} values=${values} onPick=${submit} />`}
          <div class="actions"><${Submit} isBusy=${isBusy}>${verb === "mine" ? "Mine" : `Run ${verb}`}<//><${Underway} job=${job} /></div>
        </div>
      </form>
    <//>`;
}

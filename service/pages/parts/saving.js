// Making a run of rules that were changed by hand.
import { go } from "../address.js";
import { mayEdit } from "../api.js";
import { html } from "../html.js";
import { chosen } from "../options.js";
import { Hint, tell } from "./basics.js";
import { Confirm } from "./buttons.js";
import { Field } from "./controls.js";
import { Underway, useJob } from "./jobs.js";

export function SaveRules({ run, text, label, disabled, onSaved }) {
  const { follow, job } = useJob(({ run_id }) => {
    onSaved?.();
    tell(`Saved as run ${run_id}.`);
    go("runs", run_id, "compare", { with: run.promoted.length ? run.live_run_id : run.run_id });
  });
  const save = ({ name }) => follow("import-rules", chosen("import-rules", { ...run.options, rules: text, table: run.table_name, where: run.where, name }));
  const standing = run.promoted.length
    ? `Under this name it is a proposal, and run ${run.live_run_id} stays live until you promote another.`
    : "No run of this name has been promoted, so the new one is live at once. Under another name it changes nothing.";
  return mayEdit() && html`
    <${Confirm} label=${label} look="primary" disabled=${disabled} title="Save as a new run?" agree="Save" action=${save}>
      <${Hint}>Run ${run.run_id} stays as it is. The new run's figures are counted on all its rows.<//>
      <${Field} label="Name" help=${standing}>${(tie) => html`<input ...${tie} name="name" defaultValue=${run.name} autocomplete="off" required />`}<//>
      <${Underway} job=${job} isBare />
    <//>`;
}

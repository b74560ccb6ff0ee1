import { written } from "../../api.js";
import { useLoad } from "../../hooks.js";
import { html } from "../../html.js";
import { Loaded } from "../../parts/basics.js";

// Without its own origin, a report cannot reach the token.
export function Report({ run: { run_id } }) {
  const loaded = useLoad(async () => (await written("report", { run: run_id, out: "report.html" })).blob.text());
  return html`<${Loaded} from=${loaded}>${(page) => html`<iframe title="Report of run ${run_id}" sandbox="allow-scripts" srcdoc=${page} />`}<//>`;
}

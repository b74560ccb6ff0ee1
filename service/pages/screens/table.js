import { go, href } from "../address.js";
import { call, download, mayEdit } from "../api.js";
import { from, tableNames } from "../catalog.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Hint, Page, tell } from "../parts/basics.js";
import { Confirm, Downloads } from "../parts/buttons.js";
import { Columns } from "../parts/columns.js";

export function Table({ id: table }) {
  const isStored = useLoad(tableNames).value?.includes(table);
  const saving = (suffix) => () => download("sql", { query: from(table), out: `${table.replaceAll(/[/\\]/g, "_")}.${suffix}` });
  async function drop() {
    await call("drop", { table });
    tell(`Table ${table} was dropped.`);
    go("tables");
  }
  const actions = html`
    <${Downloads} choices=${{ CSV: saving("csv"), Parquet: saving("parquet") }} />
    ${mayEdit() && html`
      <${Confirm} label="Drop" isDanger title="Drop the table ${table}?" agree="Drop the table" action=${drop}>
        <${Hint}>Its rows are deleted for good. Its runs stay, and can still score other rows.<//>
      <//>
      <a class="button" href=${href("load", { table })}>Add rows</a>
      <a class="button primary" href=${href("mine", { source: table })}>Mine rules</a>`}`;
  return html`<${Page} title=${table} back="Tables" actions=${isStored && actions}><${Columns} table=${table} /><//>`;
}

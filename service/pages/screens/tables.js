import { href } from "../address.js";
import { mayEdit, query } from "../api.js";
import { from, listTables } from "../catalog.js";
import { number } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Empty, Loaded, Page, RunLink, Tag } from "../parts/basics.js";
import { DropZone } from "../parts/files.js";
import { Grid } from "../parts/table.js";
import { openFile } from "./load.js";

// DuckDB's estimate of a table's size includes deleted rows. A view may take any time to count.
async function counted() {
  const tables = await listTables();
  const counts = tables.flatMap(({ name, kind }, i) => (kind === "table" ? `SELECT ${i} i, count(*) n ${from(name)}` : []));
  for (const { i, n } of counts.length ? await query(counts.join(" UNION ALL ")) : []) tables[i].n_rows = n;
  return tables;
}

export function Tables() {
  const tables = useLoad(counted);
  const columns = [
    { title: "Name", look: "lead", cell: ({ name }) => html`<a href=${href("tables", name)}>${name}</a>` },
    { title: "Kind", cell: ({ kind }) => html`<${Tag} word=${kind} />` },
    { title: "Newest run", cell: ({ run_id }) => html`<${RunLink} id=${run_id} />` },
    { title: "Rows", look: "number", cell: ({ n_rows }) => number(n_rows) },
    { title: "Columns", look: "number", cell: ({ column_count }) => number(column_count) },
    mayEdit() && { look: "last", cell: ({ name }) => html`<a class="button small" href=${href("mine", { source: name })}>Mine</a>` },
  ];
  return html`
    <${Page} title="Tables" about="The rows that rules are mined from. Open a table to see its columns.">
      <${Loaded} from=${tables}>
        ${(rows) => html`
          ${mayEdit() && html`<${DropZone} title="Load a file" isSmall=${rows.length > 0} onFile=${openFile} />`}
          ${rows.length > 0
            ? html`<div class="card flush"><${Grid} rows=${rows} columns=${columns} /></div>`
            : !mayEdit() && html`<${Empty} icon="tables" title="No table yet">Tables appear here once an editor has loaded a file.<//>`}`}
      <//>
    <//>`;
}

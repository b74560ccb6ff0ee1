// A stored table's columns and first rows.
import { useState } from "preact/hooks";
import { identifier, query, shown } from "../api.js";
import { from, kindOf, listColumns } from "../catalog.js";
import { count, number, percent } from "../format.js";
import { useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Card, Loaded, Tag } from "./basics.js";
import { ColumnPager, Grid, MOST_COLUMNS, Result } from "./table.js";

const FIRST_ROWS = 50;
const EXAMPLES = 4;

async function described(table, first) {
  const all = await listColumns(table);
  if (!all.length) throw new Error(`There is no table ${table}.`);
  const columns = all.slice(first, first + MOST_COLUMNS);
  const names = columns.map(({ name }) => identifier(name));
  const [preview, [{ n_rows, known }]] = await Promise.all([
    shown(`SELECT ${names} ${from(table)} LIMIT ${FIRST_ROWS}`),
    query(`SELECT count(*) AS n_rows, [${names.map((name) => `count(${name})`)}] AS known ${from(table)}`),
  ]);
  const examples = (i) => [...new Set(preview.rows.map((row) => row[i]))].filter((text) => text !== null).slice(0, EXAMPLES);
  const rows = columns.map((column, i) => ({ ...column, missing: n_rows - known[i], examples: examples(i) }));
  return { first, n_columns: all.length, n_rows, preview, rows };
}

// `further` is a screen's own column of the list. The table is read again when its `version` changes.
export function Columns({ table, version, further }) {
  const [wanted, setWanted] = useState(0);
  const loaded = useLoad(() => described(table, wanted), [table, wanted, version]);
  const columns = (n_rows) => [
    { title: "Column", look: "lead", cell: ({ name }) => name },
    { title: "Holds", cell: ({ type }) => html`<span title=${type}><${Tag} word=${kindOf(type)} kind="" /></span>` },
    { title: "Missing", look: "number", cell: ({ missing }) => (missing ? `${number(missing)} (${percent(missing / n_rows)})` : html`<span class="null">none</span>`) },
    { title: "Such as", look: "long", cell: ({ examples }) => html`<span class="examples">${examples.join(" · ")}</span>` },
    further,
  ];
  return html`
    <${Loaded} from=${loaded}>
      ${({ first, n_columns, n_rows, preview, rows }) => html`
        <${Card} flush title="Columns" about="${count(n_columns, "column")} and ${count(n_rows, "row")}."
          actions=${html`<${ColumnPager} first=${first} all=${n_columns} onTurn=${setWanted} />`}>
          <div class="compact"><${Grid} rows=${rows} columns=${columns(n_rows)} /></div>
        <//>
        <${Card} flush title="Rows" about="The first ${preview.rows.length} of ${count(n_rows, "row")}."><${Result} ...${preview} /><//>`}
    <//>`;
}

import { useState } from "preact/hooks";
import { download, query, shown } from "../api.js";
import { count } from "../format.js";
import { useAction, useKept, useLoad } from "../hooks.js";
import { html } from "../html.js";
import { Card, Page, Problem } from "../parts/basics.js";
import { Downloads, Submit } from "../parts/buttons.js";
import { submitting } from "../parts/form.js";
import { ColumnPager, Result } from "../parts/table.js";

const MOST_ROWS = 1000;
const FIRST_QUERY = "SELECT name, run_id, text, strength\nFROM mining.live_rules";

const listViews = () => query("SELECT view_name FROM duckdb_views() WHERE schema_name = 'mining' AND view_name NOT LIKE '\\_%' ESCAPE '\\' ORDER BY 1");

export function Sql() {
  const [text, setText] = useKept("query", FIRST_QUERY);
  const { value: views = [] } = useLoad(listViews);
  const { start, value: answer, error, isBusy } = useAction(async () => ({ ...(await shown(text, MOST_ROWS)), text }));
  const press = (event) => void (event.key === "Enter" && (event.ctrlKey || event.metaKey) && start());
  return html`
    <${Page} title="SQL" about="One read-only SELECT on your tables and the mining views. Ctrl+Enter runs it.">
      <form class="card stack" onSubmit=${submitting(start)}>
        <textarea aria-label="Query" spellcheck=${false} value=${text} onInput=${({ target }) => setText(target.value)} onKeyDown=${press} />
        <div class="actions"><${Submit} isBusy=${isBusy}>Run<//></div>
        <details class="more">
          <summary>The mining views</summary>
          <p class="names">${views.map(({ view_name }) => html`<code>mining.${view_name}</code>`)}</p>
        </details>
      </form>
      <${Problem} error=${error} />
      ${answer && html`<${Answer} ...${answer} />`}
    <//>`;
}

function Answer({ columns, rows, isCut, text }) {
  const [first, setFirst] = useState(0);
  // A plan is a drawing, whose lines must meet.
  if (columns.length === 1 && columns[0].type === "PLAN") return html`<${Card} title="Plan"><pre>${rows.join("\n")}</pre><//>`;
  const saving = (out) => () => download("sql", { query: text, out });
  const actions = html`
    <${ColumnPager} first=${first} all=${columns.length} onTurn=${setFirst} />
    <${Downloads} choices=${{ CSV: saving("result.csv"), Parquet: saving("result.parquet") }} />`;
  const size = count(rows.length, "row");
  return html`
    <${Card} flush title="Result" about=${isCut ? `Cut off after ${size}. A download has them all.` : size} actions=${actions}>
      <${Result} columns=${columns} rows=${rows} first=${first} />
    <//>`;
}

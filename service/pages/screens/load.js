import { useEffect, useState } from "preact/hooks";
import { go, href } from "../address.js";
import { send } from "../api.js";
import { count } from "../format.js";
import { useAction } from "../hooks.js";
import { html } from "../html.js";
import { chosen, remedies } from "../options.js";
import { Card, Page, Tag } from "../parts/basics.js";
import { Submit } from "../parts/buttons.js";
import { Columns } from "../parts/columns.js";
import { Select } from "../parts/controls.js";
import { DropZone, Sending, useUpload } from "../parts/files.js";
import { Offer, Options, submitting } from "../parts/form.js";

let handed = null;

// Loads a file that was dropped on another screen.
export function openFile(file) {
  handed = file;
  go("load");
}

const READINGS = [["text", "Text"], ["number", "Numbers"]];

// With a `table` in the address, the file's rows are added to that.
export function Load({ search: { table } }) {
  const blank = table ? { table, append: true } : {};
  const [file, setFile] = useState(null);
  const [values, setValues] = useState(blank);
  const [stored, setStored] = useState(null);
  const { sent, using } = useUpload();
  const { start, isBusy, error } = useAction(async (file, values, again) => {
    const request = { ...chosen("load", values), ...(again && { table: again, replace: true }) };
    const { result, notices } = await using(file, (upload) => send("load", { ...request, file: upload }));
    setStored({ ...result, notices, values });
  });

  function begin(file) {
    if (isBusy) return;
    setFile(file);
    setStored(null);
    // What settled an earlier file, such as leave to replace a table, does not hold for this one.
    const given = stored || error ? blank : values;
    setValues(given);
    start(file, given);
  }

  function read(next) {
    setValues(next);
    start(file, next, stored?.table);
  }

  useEffect(() => {
    if (handed) begin(handed);
    handed = null;
  }, []);

  // Rows that were added to others cannot be read again in another way.
  const mayRead = !stored?.values.append;
  const offer = (text, isRefusal) => html`<${Offer} text=${text} isRefusal=${isRefusal} verb="load" values=${values} onPick=${mayRead && read} />`;
  function reading({ name }) {
    const without = (kind) => (values[kind] ?? []).filter((other) => other !== name);
    const change = (picked) => read({ ...values, ...Object.fromEntries(READINGS.map(([kind]) => [kind, without(kind).concat(kind === picked ? name : [])])) });
    const [current] = READINGS.find(([kind]) => values[kind]?.includes(name)) ?? [];
    // A table remembers how a column was read, so there is no way back to Automatic.
    return html`<${Select} class="small" aria-label="Read ${name} as" value=${current} blank=${!current && "Automatic"} choices=${READINGS} onChange=${change} />`;
  }
  // A notice that offers no button, as one about sheets, brings forward the option that it names.
  const advice = { message: stored?.notices.filter((text) => !remedies(text, "load", values).length).join(" ") };
  const next = stored && html`
    <a class="button" href=${href("tables", stored.table)}>Open the table</a>
    <a class="button primary" href=${href("mine", { source: stored.table })}>Choose the outcome</a>`;
  const summary = stored && (mayRead ? `${count(stored.rows, "row")} are stored as the table ${stored.table}.` : `The table ${stored.table} now has ${count(stored.rows, "row")}.`);
  return html`
    <${Page} title=${file?.name ?? (table ? `Add rows to ${table}` : "Load a file")} back="Tables" actions=${next}
      tags=${stored && html`<${Tag} word="loaded" kind="done" />`} about=${summary ?? "If the file could mean two things, you are asked which."}>
      ${!stored && html`<${DropZone} title=${file ? "Choose another file" : "Choose the file"} isSmall=${file} onFile=${begin} />`}
      <${Sending} sent=${sent} then="Reading the file" />
      ${error && offer(error.message, true)}
      ${stored?.notices.map((text) => offer(text))}
      ${mayRead && html`
        <${Card}>
          <form class="stack" onSubmit=${submitting(() => file && read(values))}>
            <${Options} key=${Boolean(stored)} verb="load" values=${values} onChange=${setValues} error=${error ?? advice} more="How the file is read"
              common=${table && !stored ? ["key"] : []} hidden=${["file", "replace", "append", ...(stored || table ? ["table"] : [])]} />
            ${(error || (stored && stored.values !== values)) && html`<div class="actions"><${Submit} isBusy=${isBusy}>Read the file again<//></div>`}
          </form>
        <//>`}
      ${stored && html`<${Columns} table=${stored.table} version=${stored.values} further=${mayRead && { title: "Read as", look: "last", cell: reading }} />`}
    <//>`;
}

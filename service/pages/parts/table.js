import { useState } from "preact/hooks";
import { number } from "../format.js";
import { html } from "../html.js";

export const MOST_COLUMNS = 100;
const STEP = 200;

// A column has a `title`, a `cell` for each row, and perhaps a line `about` it and a `look`. On a phone a row becomes a
// block, in which each cell has its title. Rows that have an `id` keep their elements, and so the focus, in an update.
export function Grid({ rows, columns, id, lookOf, step = STEP }) {
  const [most, setMost] = useState(step);
  const shown = columns.filter(Boolean);
  return html`
    <div class="scroll">
      <table class="grid">
        <thead><tr>${shown.map(({ title, about, look }) => html`<th scope="col" class=${look}>${title}${about && html`<small>${about}</small>`}</th>`)}</tr></thead>
        <tbody>
          ${rows.slice(0, most).map((row, place) => html`
            <tr key=${id?.(row) ?? place} id=${id?.(row)} class=${lookOf?.(row) || null}>
              ${shown.map(({ title, cell, look }) => html`<td class=${look} data-title=${title}>${cell(row, place)}</td>`)}
            </tr>`)}
        </tbody>
      </table>
    </div>
    <${More} shown=${most} all=${rows.length} onMore=${() => setMost(most + step)} />`;
}

export const More = ({ shown, all, onMore }) =>
  all > shown && html`
    <div class="foot">
      <p class="hint">Showing ${number(shown)} of ${number(all)}</p>
      <button type="button" class="button small" onClick=${onMore}>Show more</button>
    </div>`;

// A browser would hang on the cells of thousands of columns.
export function ColumnPager({ first, all, onTurn }) {
  const end = Math.min(first + MOST_COLUMNS, all);
  return all > MOST_COLUMNS && html`
    <div class="actions">
      <p class="hint">Columns ${number(first + 1)} to ${number(end)} of ${number(all)}</p>
      <button class="button small" disabled=${!first} onClick=${() => onTurn(first - MOST_COLUMNS)}>Previous columns</button>
      <button class="button small" disabled=${end === all} onClick=${() => onTurn(end)}>Next columns</button>
    </div>`;
}

// The result of any query, with each column's type under its name.
export function Result({ columns, rows, first = 0 }) {
  const shown = columns.slice(first, first + MOST_COLUMNS);
  const look = ({ is_number }) => (is_number ? "number" : null);
  const cell = (text) => html`<span class=${text === null ? "null" : null}>${text ?? "NULL"}</span>`;
  return html`
    <div class="scroll result" tabindex="0" role="group" aria-label="Rows">
      <table>
        <thead><tr>${shown.map((column) => html`<th scope="col" class=${look(column)}>${column.name}<small>${column.type}</small></th>`)}</tr></thead>
        <tbody>${rows.map((row) => html`<tr>${shown.map((column, i) => html`<td class=${look(column)}>${cell(row[first + i])}</td>`)}</tr>`)}</tbody>
      </table>
    </div>`;
}

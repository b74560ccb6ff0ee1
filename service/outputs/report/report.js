"use strict";
// Without this script the report still reads whole, less its charts.
const PAGE = 25;
// The widths in pixels of a chart on A4, across the page and in half of it.
const [PAPER_WIDE, PAPER_HALF] = [670, 318];
const form = document.querySelector("#rules form");
const rows = [...document.querySelectorAll("#rules tbody tr")];
const charts = [...document.querySelectorAll(".chart")];
const more = document.querySelector(".more");
let limit = PAGE;

const number = (n) => n.toLocaleString("en");
// Words and signs with one space around each, so that "male" is not found in "female".
const spaced = (text) => ` ${(text.toLowerCase().match(/[<>!]?=|[<>]|[^\s<>!=,{}"]+/g) ?? []).join(" ")} `;
const spellings = new Map(rows.map((row) => [row, row.dataset.spellings.split("\n").map(spaced)]));

// The rules that have a phrase, by the strictest reading that finds any.
function having(phrase) {
  const words = phrase.trim().split(" ");
  const begins = (text, word) => text.includes(` ${word}`) || text.includes(`_${word}`);
  const readings = [
    (texts) => texts.includes(phrase),
    (texts) => texts.some((text) => text.includes(phrase)),
    (texts) => texts.some((text) => text.includes(phrase.trimEnd())),
    // Loose words may come in any order, but "sex is male" must not find "sex is not male".
    (texts) => !/ (is|[<>!]?=|[<>]) /.test(phrase) && words.every((word) => texts.some((text) => begins(text, word))),
  ];
  const reading = readings.find((reading) => rows.some((row) => reading(spellings.get(row))));
  return new Set(rows.filter((row) => reading?.(spellings.get(row))));
}

function search(text) {
  const whole = having(spaced(text));
  if (whole.size) return [whole];
  const phrases = spaced(text).replace(/^ if /, " ").split(/(?<= )(?:and|then)(?= )/);
  return phrases.filter((phrase) => phrase.trim()).map(having);
}

function filter() {
  const { words, decision, role, accuracy } = Object.fromEntries(new FormData(form));
  const sets = words.trim() ? search(words) : [];
  // The accuracy as it is shown, so that 99.0% passes 99.
  const shownAccuracy = (row) => parseFloat(row.querySelector(".accuracy b")?.textContent) || 0;
  let found = 0;
  for (const row of rows) {
    row.hidden = !(
      sets.every((set) => set.has(row)) &&
      (!decision || decision === `=${row.dataset.decision}`) &&
      (!role || role === row.dataset.role) &&
      (!accuracy || shownAccuracy(row) >= Number(accuracy))
    );
    row.classList.toggle("later", !row.hidden && ++found > limit);
  }
  more.hidden = found <= limit;

  const sorted = document.querySelector("[aria-sort]");
  const filters = [
    words.trim() && `search “${words.trim()}”`,
    decision && `class ${decision.slice(1)}`,
    role && form.elements.role.selectedOptions[0].text.toLowerCase(),
    accuracy && `accuracy from ${accuracy}%`,
  ].filter(Boolean);
  const matching = filters.length ? ` that match, of ${number(rows.length)} in all` : "";
  form.querySelector("output").value = `Showing ${number(Math.min(found, limit))} of ${number(found)}${matching}`;
  const { key } = sorted.firstChild.dataset;
  document.querySelector("#chosen").textContent = [
    filters.length ? `${number(found)} of ${number(rows.length)} rules, filtered by: ${filters.join("; ")}.` : "",
    key !== "rule_id" || sorted.ariaSort !== "ascending" ? `Sorted by ${sorted.firstChild.textContent}, ${sorted.ariaSort}.` : "",
  ].join(" ").trim();
}

function sort(button) {
  const { key } = button.dataset;
  const header = button.parentElement;
  const ascending = header.ariaSort ? header.ariaSort === "descending" : key === "rule_id";
  document.querySelector("[aria-sort]").removeAttribute("aria-sort");
  header.ariaSort = ascending ? "ascending" : "descending";
  const value = (row) => Number(row.dataset[key]) || 0;
  rows.sort((a, b) => (value(a) - value(b)) * (ascending ? 1 : -1) || a.dataset.rule_id - b.dataset.rule_id);
  rows[0].parentElement.append(...rows);
  filter();
}

const reveal = (element) => element.scrollIntoView({ block: "center", behavior: "smooth" });

function pick(id) {
  const row = document.getElementById(`rule-${id}`);
  document.querySelector(".picked")?.classList.remove("picked");
  row.classList.add("picked");
  row.classList.remove("later");
  row.hidden = false;
  reveal(row);
}

// Without a width, a chart follows its card.
async function draw(chart, width) {
  const { data, layout } = JSON.parse(chart.querySelector("script").textContent);
  layout.font = { family: getComputedStyle(chart).fontFamily, size: 12 };
  await Plotly.newPlot(chart, data, { ...layout, width }, { displayModeBar: false, responsive: !width });
  if (chart.closest("#scatter")) chart.on("plotly_click", ({ points }) => pick(points[0].customdata));
}

// One chart at a time, so that a report of many columns answers while it draws.
async function drawAll() {
  for (const chart of charts) {
    await draw(chart);
    await new Promise((resolve) => setTimeout(resolve));
  }
  document.body.dataset.drawn = "";
}

if (form) {
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  more.addEventListener("click", () => {
    limit *= 4;
    filter();
  });
  document.querySelectorAll("th button").forEach((button) => button.addEventListener("click", () => sort(button)));
  filter();
}
// A link to a place would leave the report, where the server's pages show it in a frame.
for (const button of document.querySelectorAll("[data-shows]")) {
  button.addEventListener("click", () => reveal(document.getElementById(button.dataset.shows)));
}
// A browser lays out the paper without telling the charts.
addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
  charts.forEach((chart) => draw(chart, chart.closest(".single, .wide") ? PAPER_WIDE : PAPER_HALF));
});
addEventListener("afterprint", drawAll);
drawAll();

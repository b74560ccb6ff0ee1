// Charts. Their text is HTML around a drawing that stretches, so it is as large on a phone.
import { wholePercent } from "../format.js";
import { html } from "../html.js";

const TICKS = [0, 0.25, 0.5, 0.75, 1];
const line = (points) => points.map(([x, y]) => `${100 * x},${100 - 100 * y}`).join(" ");
const at = ([x, y]) => ({ left: `${100 * x}%`, bottom: `${100 * y}%` });

// `points` and the `tested` curve are shares of rows with shares of cases. Pointing picks the nearest point.
export function Gains({ points, tested, picked, onPick }) {
  function point({ buttons, clientX, currentTarget }) {
    if (!buttons) return;
    const { left, width } = currentTarget.getBoundingClientRect();
    const gaps = points.map(([x]) => Math.abs(x - (clientX - left) / width));
    onPick(gaps.indexOf(Math.min(...gaps)));
  }
  function grab(event) {
    event.currentTarget.setPointerCapture(event.pointerId);
    point(event);
  }
  const [x, y] = points[picked];
  return html`
    <figure class="gains">
      <p class="hint">Share of cases found</p>
      <div class="plot" onPointerDown=${grab} onPointerMove=${point}>
        <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
          ${TICKS.map((tick) => html`<path class="rule" d="M0 ${100 * tick}H100M${100 * tick} 0V100" />`)}
          <polygon class="area" points=${line([...points.slice(0, picked + 1), [x, 0]])} />
          <polyline class="chance" points="0,100 100,0" />
          ${tested && html`<polyline class="tested" points=${line(tested)} />`}
          <polyline class="curve" points=${line(points)} />
          <polyline class="guide" points=${line([[0, y], [x, y], [x, 0]])} />
        </svg>
        ${TICKS.map((tick) => html`
          <span class="x" style=${{ left: `${100 * tick}%` }}>${wholePercent(tick)}</span>
          <span class="y" style=${{ bottom: `${100 * tick}%` }}>${wholePercent(tick)}</span>`)}
        ${points.map((own) => html`<i class="dot" style=${at(own)} />`)}
        <i class="dot picked" style=${at([x, y])} />
      </div>
      <figcaption class="hint">
        <span>Share of rows, riskiest first</span>
        <span class="legend"><span class="curve">The run's own rows</span>${tested && html`<span class="tested">Unseen rows</span>`}<span class="chance">A random pick</span></span>
      </figcaption>
    </figure>`;
}

// A figure from run to run, on a scale that takes in 0. A run without it leaves a gap.
export function Trend({ values }) {
  const known = values.filter((value) => value !== null);
  const [low, high] = [Math.min(0, ...known), Math.max(0, ...known)];
  const across = (i) => (values.length > 1 ? i / (values.length - 1) : 1);
  const points = values.flatMap((value, i) => (value === null ? [] : [[across(i), (value - low) / (high - low || 1)]]));
  return html`
    <span class="trend" aria-hidden="true">
      <svg viewBox="0 0 100 100" preserveAspectRatio="none"><polyline points=${line(points)} /></svg>
      ${points.map((own) => html`<i class="dot" style=${at(own)} />`)}
    </span>`;
}

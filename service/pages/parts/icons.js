import { html } from "../html.js";

const PATHS = {
  runs: "M4 6h16M4 12h11M4 18h6",
  tables: "M4 5h16v14H4zM4 10h16M10 5v14",
  jobs: "M3 12h4l3-7 4 14 3-7h4",
  schedules: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2",
  sql: "m5 7 5 5-5 5M13 17h6",
  upload: "M12 15V4M7 9l5-5 5 5M4 15v5h16v-5",
  download: "M12 4v11M7 10l5 5 5-5M4 20h16",
  plus: "M12 5v14M5 12h14",
  cross: "M6 6l12 12M18 6 6 18",
  up: "m6 15 6-6 6 6",
  down: "m6 9 6 6 6-6",
  left: "m15 6-6 6 6 6",
  right: "m9 6 6 6-6 6",
  bin: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  warning: "M12 4 2.5 20h19zM12 10v4M12 17v.1",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  compare: "M4 8h15l-4-4M20 16H5l4 4",
};

export const Icon = ({ name }) => html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;

export const IconButton = ({ icon, label, ...rest }) =>
  html`<button type="button" class="bare" aria-label=${label} title=${label} ...${rest}><${Icon} name=${icon} /></button>`;

// The frame around the screens, and which address shows which.
import { render } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { here, href } from "./address.js";
import { forgetToken, keptToken, mayEdit, session, signIn } from "./api.js";
import { useEvent } from "./hooks.js";
import { html } from "./html.js";
import { Brand, Empty, Page, Problem, Toasts } from "./parts/basics.js";
import { Icon } from "./parts/icons.js";
import { Job } from "./screens/job.js";
import { Jobs } from "./screens/jobs.js";
import { Load, openFile } from "./screens/load.js";
import { Mine } from "./screens/mine.js";
import { Run } from "./screens/run.js";
import { Runs } from "./screens/runs.js";
import { Schedule } from "./screens/schedule.js";
import { Schedules } from "./screens/schedules.js";
import { SignIn } from "./screens/sign_in.js";
import { Sql } from "./screens/sql.js";
import { Table } from "./screens/table.js";
import { Tables } from "./screens/tables.js";

const SECTIONS = { runs: "Runs", tables: "Tables", jobs: "Jobs", schedules: "Schedules", sql: "SQL" };
// `one` is the screen of an address with a further part.
const SCREENS = new Map(
  Object.entries({
    runs: { all: Runs, one: Run },
    tables: { all: Tables, one: Table },
    jobs: { all: Jobs, one: Job },
    schedules: { all: Schedules },
    sql: { all: Sql },
    load: { all: Load, section: "tables", changes: true },
    mine: { all: Mine, section: "runs", changes: true },
    schedule: { all: Schedule, section: "schedules", changes: true },
  }),
);

function App() {
  // Neither signed in nor out, until the server has answered.
  const [entry, setEntry] = useState({});
  const [address, setAddress] = useState(here);

  async function enter(token) {
    const error = await signIn(token).catch((error) => error);
    setEntry(error ? { isOut: true, error } : { isIn: true });
  }

  function arrive() {
    const [, key] = location.hash.match(/^#key=([\w-]+)$/) ?? [];
    if (key) history.replaceState(null, "", href("runs"));
    setAddress(here());
    return key;
  }

  function signOut() {
    forgetToken();
    sessionStorage.clear();
    setEntry({ isOut: true });
  }

  useEffect(() => {
    const token = arrive() ?? keptToken();
    if (token) enter(token);
    else setEntry({ isOut: true });
  }, []);
  useEvent("hashchange", () => {
    const key = arrive();
    if (key) enter(key);
  });
  useEvent("refused", () => {
    forgetToken();
    setEntry({ isOut: true, error: new Error("The server no longer knows your token.") });
  });
  if (entry.isOut) return html`<${SignIn} error=${entry.error} onToken=${enter} />`;
  return entry.isIn && html`<${Shell} ...${address} onSignOut=${signOut} />`;
}

function Shell({ parts: [wanted, id, tab], search, onSignOut }) {
  const name = SCREENS.has(wanted) ? wanted : "runs";
  const { all, one, section = name, changes } = SCREENS.get(name);
  const Screen = changes && !mayEdit() ? ReadOnly : id && one ? one : all;
  const main = useRef(null);
  const isFirst = useRef(true);
  const key = JSON.stringify([name, id, id ? null : search]);
  useEffect(() => {
    if (!isFirst.current) main.current.focus({ preventScroll: true });
    isFirst.current = false;
    scrollTo(0, 0);
  }, [key]);
  // The browser would leave the workbench to show a file that is dropped beside a drop zone.
  const hasFiles = (event) => event.dataTransfer.types.includes("Files");
  useEvent("dragover", (event) => hasFiles(event) && event.preventDefault());
  useEvent("drop", (event) => {
    if (event.defaultPrevented || !hasFiles(event)) return;
    event.preventDefault();
    if (mayEdit() && name !== "load" && tab !== "score") openFile(event.dataTransfer.files[0]);
  });
  return html`
    <button class="skip" onClick=${() => main.current.focus()}>Skip to the content</button>
    <aside>
      <${Brand} />
      <nav aria-label="Sections">
        ${Object.entries(SECTIONS).map(
          ([own, label]) => html`<a href=${href(own)} aria-current=${own === section ? "page" : null}><${Icon} name=${own} />${label}</a>`,
        )}
      </nav>
      <footer>
        <p><b>${session.database}</b>${session.is_local ? "On this computer" : `${session.user}${mayEdit() ? "" : " · read only"}`}</p>
        ${!session.is_local && html`<button onClick=${onSignOut}>Sign out</button>`}
      </footer>
    </aside>
    <main ref=${main} tabindex="-1">
      <${Guard} key=${key}><${Screen} id=${id} tab=${tab} search=${search} /><//>
    </main>
    <${Toasts} />`;
}

function Guard({ children }) {
  const [error] = useErrorBoundary(reportError);
  return error ? html`<${Page} title="This screen could not be shown"><${Problem} error=${error} /><//>` : children;
}

const ReadOnly = () => html`
  <${Page} title="Read only">
    <${Empty} icon="lock" title="Your token can only read">Ask for an editor's token to load, mine and schedule.<//>
  <//>`;

render(html`<${App} />`, document.querySelector("#app"));

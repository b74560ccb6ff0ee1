// What every screen is made of.
import { useState } from "preact/hooks";
import { href } from "../address.js";
import { useEvent, useTitle } from "../hooks.js";
import { html } from "../html.js";
import { labelOf, mentions } from "../options.js";
import { Icon, IconButton } from "./icons.js";

export const Brand = () => html`<div class="brand"><${Icon} name="runs" /><strong>rough<span>mine</span></strong></div>`;

// `back` is the section that the page lies in.
export function Page({ title, tags, about, back, actions, children }) {
  useTitle(title);
  return html`
    <div class="page">
      <header>
        <div>
          ${back && html`<a class="back" href=${href(back.toLowerCase())}><${Icon} name="left" />${back}</a>`}
          <div class="title"><h1>${title}</h1>${tags}</div>
          ${about && html`<p class="hint">${about}</p>`}
        </div>
        ${actions && html`<div class="actions">${actions}</div>`}
      </header>
      ${children}
    </div>`;
}

// A table reaches the edges of a card that is `flush`.
export const Card = ({ title, about, actions, flush, children }) => html`
  <section class=${flush ? "card flush" : "card"} aria-label=${title}>
    ${title && html`
      <header>
        <div><h2>${title}</h2>${about && html`<p class="hint">${about}</p>`}</div>
        ${actions && html`<div class="actions">${actions}</div>`}
      </header>`}
    ${children}
  </section>`;

export const Hint = ({ children }) => html`<p class="hint">${children}</p>`;
export const Tag = ({ word, kind = word }) => html`<span class="tag ${kind}">${word}</span>`;
export const RunLink = ({ id }) => id && html`<a href=${href("runs", id)}>Run\u00a0${id}</a>`;

export const Empty = ({ icon, title, action, children }) => html`
  <div class="card empty"><${Icon} name=${icon} /><h2>${title}</h2><p class="hint">${children}</p>${action}</div>`;

// One of the server's sentences, with the forms' labels in place of the command line's flags.
export function Sentence({ text: given }) {
  const text = given.replaceAll(/\b([Pp])ass(?= --)/g, (_, first) => (first === "P" ? "Set" : "set"));
  const found = mentions(text);
  const ends = [0, ...found.map(({ index, flag }) => index + flag.length)];
  const named = found.map(({ option, index, isOff }, i) => [text.slice(ends[i], index), html`<b>${labelOf(option.name)}${isOff && ": no"}</b>`]);
  return [named, text.slice(ends.at(-1))];
}

export const Problem = ({ error, children }) =>
  error && html`
    <div class="notice problem" role="alert">
      <${Icon} name="warning" /><div><p><${Sentence} text=${error.message} /></p>${children}</div>
    </div>`;

export const Notice = ({ text }) => html`<div class="notice"><p><${Sentence} text=${text} /></p></div>`;
export const Notices = ({ all }) => all.map((text) => html`<${Notice} text=${text} />`);

// Shows what `useLoad` gave. After a failure, the last value stays below the reason.
export function Loaded({ from: { value, error, reload }, children: show }) {
  return html`
    <${Problem} error=${error}><div class="actions"><button type="button" class="button small" onClick=${reload}>Try again</button></div><//>
    ${value === undefined ? !error && html`<div class="card loading" role="status" aria-label="Loading"><i /><i /><i /></div>` : show(value)}`;
}

export const Stats = ({ all }) => html`
  <dl class="stats">
    ${all.map(({ label, value, about, change }) => html`
      <div class="card"><dt>${label}</dt><dd><b>${value}</b>${change}</dd><dd class="hint">${about}</dd></div>`)}
  </dl>`;

export const Bar = ({ share, mark, isStrong }) => html`
  <span class=${isStrong ? "bar strong" : "bar"} aria-hidden="true">
    <i style=${{ width: `${100 * share}%` }} />${mark > 0 && html`<u style=${{ left: `${100 * mark}%` }} />`}
  </span>`;

export const tell = (...sentences) => dispatchEvent(new CustomEvent("told", { detail: { text: sentences.join(" ") } }));

const TOAST_MS = 3000;
const LETTER_MS = 60;

export function Toasts() {
  const [toast, setToast] = useState(null);
  useEvent("told", ({ detail }) => {
    setToast(detail);
    setTimeout(() => setToast((shown) => (shown === detail ? null : shown)), TOAST_MS + LETTER_MS * detail.text.length);
  });
  return html`
    <div class="toasts" role="status">
      ${toast && html`<div><p><${Sentence} text=${toast.text} /></p><${IconButton} icon="cross" label="Dismiss" onClick=${() => setToast(null)} /></div>`}
    </div>`;
}

// Buttons that ask something of the server.
import { createPortal } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useAction } from "../hooks.js";
import { html } from "../html.js";
import { Problem, tell } from "./basics.js";
import { Icon } from "./icons.js";

// A busy button is not disabled, since that would take the focus from it.
export const Submit = ({ isBusy, look = "primary", children, ...rest }) =>
  html`<button class="button ${look}" aria-busy=${Boolean(isBusy)} ...${rest}>${children}</button>`;

export function Act({ action, look = "", children, ...rest }) {
  const { start, isBusy } = useAction(() => action().catch((error) => tell(error.message)));
  return html`<${Submit} type="button" look=${look} isBusy=${isBusy} onClick=${start} ...${rest}>${children}<//>`;
}

// A button that asks first. Its `action` gets the values of any fields among the children.
export function Confirm({ label, look = "", disabled, ...question }) {
  const [isOpen, setOpen] = useState(false);
  return html`
    <button type="button" class="button ${look}" disabled=${disabled} onClick=${() => setOpen(true)}>${label}</button>
    ${isOpen && html`<${Question} ...${question} onClose=${() => setOpen(false)} />`}`;
}

function Question({ title, agree, isDanger, action, onClose, children }) {
  const dialog = useRef(null);
  const id = useId();
  const close = () => dialog.current?.close();
  const { start, isBusy, error } = useAction((values) => action(values).then(close));
  useLayoutEffect(() => dialog.current.showModal(), []);
  function submit(event) {
    event.preventDefault();
    start(Object.fromEntries(new FormData(event.target)));
  }
  const shown = html`
    <dialog ref=${dialog} class="card" aria-labelledby=${id} onClose=${onClose}>
      <form class="stack" onSubmit=${submit}>
        <h2 id=${id}>${title}</h2>
        ${children}
        <${Problem} error=${error} />
        <div class="actions end">
          <button type="button" class="button" onClick=${close}>Go back</button>
          <${Submit} isBusy=${isBusy} look=${isDanger ? "danger" : "primary"}>${agree}<//>
        </div>
      </form>
    </dialog>`;
  // Its button may stand in another form.
  return createPortal(shown, document.body);
}

// `choices` has an action for each label.
export function Downloads({ choices }) {
  const id = useId();
  const menu = useRef(null);
  function place({ currentTarget }) {
    const { right, bottom } = currentTarget.getBoundingClientRect();
    menu.current.style.cssText = `top: ${scrollY + bottom + 6}px; left: max(12px, ${right}px - var(--width))`;
  }
  return html`
    <button type="button" class="button" popovertarget=${id} onClick=${place}><${Icon} name="download" />Download</button>
    <div id=${id} ref=${menu} class="menu" popover="auto">
      ${Object.entries(choices).map(
        ([label, action]) => html`<${Act} action=${() => action().finally(() => menu.current?.hidePopover())}>${label}<//>`,
      )}
    </div>`;
}

import { get } from "../api.js";
import { useAction, useLoad, useTitle } from "../hooks.js";
import { html } from "../html.js";
import { Brand, Problem } from "../parts/basics.js";
import { Submit } from "../parts/buttons.js";

export function SignIn({ error, onToken }) {
  useTitle("Sign in");
  const { value: health } = useLoad(() => get("health"));
  const { start, isBusy } = useAction(onToken);
  function submit(event) {
    event.preventDefault();
    start(event.target.token.value.trim());
    event.target.reset();
  }
  const byLink = html`<p>Open the link that <code>roughmine ui</code> printed in the terminal. It is a new one at each start.</p>`;
  const byToken = html`
    <p class="hint">
      Paste your token. Whoever runs the server makes one with <code>roughmine token add</code>, or finds it in the <code>.token</code> file beside the database. This tab keeps it until you close it.
    </p>
    <input type="password" name="token" aria-label="Token" placeholder="Token" pattern="\\s*[!-~]+\\s*" autocomplete="off" autofocus required />
    <${Problem} error=${error} />
    <${Submit} isBusy=${isBusy}>Sign in<//>`;
  return html`
    <main class="door">
      <${Brand} />
      <form class="card stack" onSubmit=${submit}><h1>Sign in</h1>${health?.broker === "none" ? byLink : byToken}</form>
    </main>`;
}

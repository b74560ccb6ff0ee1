// Taking a file from the user, and to the server.
import { useRef, useState } from "preact/hooks";
import { upload } from "../api.js";
import { html } from "../html.js";
import { tell } from "./basics.js";
import { Icon } from "./icons.js";

export function DropZone({ title, isSmall, onFile }) {
  const [isOver, setOver] = useState(false);
  function drop(event) {
    event.preventDefault();
    setOver(false);
    const [file, ...others] = event.dataTransfer.files;
    if (others.length) tell(`One file is read at a time, and this is ${file.name}.`);
    if (file) onFile(file);
  }
  function choose({ target }) {
    if (target.files.length) onFile(target.files[0]);
    // The same file may be chosen again, once it has been mended.
    target.value = "";
  }
  return html`
    <label class="drop ${isSmall ? "small" : ""} ${isOver ? "over" : ""}" onDragOver=${() => setOver(true)} onDragLeave=${() => setOver(false)} onDrop=${drop}>
      <${Icon} name="upload" />
      <span><b>${title}</b><small>Drop it here, or <u>choose a file</u>. CSV, Excel, Parquet, JSON, DuckDB, SPSS and more.</small></span>
      <input type="file" class="unseen" onChange=${choose} />
    </label>`;
}

// `using(file, action)` gives the action an upload of the file. `sent` is the share that has gone meanwhile.
export function useUpload() {
  const [sent, setSent] = useState(null);
  const left = useRef(null);
  async function using(file, action) {
    const earlier = left.current?.file === file ? left.current.key : null;
    left.current = null;
    try {
      const key = earlier ?? (await upload(file, setSent));
      setSent(1);
      return await action(key).catch((error) => {
        // The server keeps an upload that it refuses, for an hour.
        if (earlier && error.message.startsWith("That upload")) return using(file, action);
        if ([400, 422].includes(error.status)) left.current = { file, key };
        throw error;
      });
    } finally {
      setSent(null);
    }
  }
  return { sent, using };
}

export const Sending = ({ sent, then }) =>
  sent !== null && html`
    <div class="progress" role="status">
      <progress key=${sent < 1} aria-label="Progress" value=${sent < 1 ? sent : undefined} /><p class="hint">${sent < 1 ? "Sending the file" : then}</p>
    </div>`;

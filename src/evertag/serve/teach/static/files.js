// Files into a request, and out of a reply.

import { tell } from "./store.js";
import { html, useLayoutEffect, useState } from "./ui.js";

// A browser would leave the page to show a file that is dropped beside the box. The screen's box takes it instead.
let takeDropped = null;
const hasFiles = (event) => event.dataTransfer?.types.includes("Files");
addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  if (takeDropped) takeDropped([...event.dataTransfer.files]);
  else tell("Drop text on the Start screen, and annotations or a corrected table on Answers.");
});

function packed(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: reader.result.split("base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. For a folder, add the files in it.`));
    reader.readAsDataURL(file);
  });
}

export const pack = (files) => Promise.all(files.map(packed));

export function download(name, data) {
  const href = URL.createObjectURL(new Blob([Uint8Array.from(atob(data), (character) => character.charCodeAt(0))]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function Drop({ busy, onFiles, children }) {
  const [over, setOver] = useState(false);
  const chosen = ({ target }) => {
    if (target.files.length) onFiles([...target.files]);
    target.value = "";
  };
  useLayoutEffect(() => {
    takeDropped = (files) => (busy ? tell("Wait until the last files are in, and drop these again.") : onFiles(files));
    return () => (takeDropped = null);
  });
  return html`<label class="drop ${over ? "over" : ""}" aria-busy=${busy}>
    <span>${children}</span>
    <input type="file" multiple disabled=${busy} onChange=${chosen}
      onDragEnter=${() => setOver(true)} onDragLeave=${() => setOver(false)} onDrop=${() => setOver(false)} />
  </label>`;
}

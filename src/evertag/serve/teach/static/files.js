// Files into a request, and out of a reply.

import { html, useState } from "./ui.js";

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
  // The input covers the whole box, and takes dropped files by itself.
  return html`<label class="drop ${over ? "over" : ""}" aria-busy=${busy}>
    <span>${children}</span>
    <input type="file" multiple disabled=${busy} onChange=${chosen}
      onDragEnter=${() => setOver(true)} onDragLeave=${() => setOver(false)} onDrop=${() => setOver(false)} />
  </label>`;
}

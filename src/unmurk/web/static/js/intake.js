// Getting files from a drop or a file dialog.

import { about } from "./api.js";
import { say } from "./cards.js";
import { $ } from "./dom.js";
import { loadLook } from "./looks.js";
import { upload } from "./uploads.js";
import { counted } from "./words.js";

const byName = new Intl.Collator(undefined, { numeric: true });
const isHidden = (name) => /(^|\/)(\.|__MACOSX\/|@eaDir\/|THMBNL\/|\$RECYCLE\.BIN\/)/i.test(name);
const isMedia = (name) => about.suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
const isLook = (name) => /^[^/]*\.(json|cube)$/i.test(name);

/** `found` holds { name, file }. A folder's other files are passed over; a file given by itself is always tried. */
function take(found) {
  const visible = found.filter(({ name }) => !name.includes("/") || !isHidden(name.slice(name.indexOf("/"))));
  const others = visible.filter(({ name }) => !isLook(name));
  const wanted = others.filter(({ name }) => !name.includes("/") || isMedia(name));
  const look = visible.find(({ name }) => isLook(name));
  if (look) loadLook(look.file);
  if (wanted.length) upload(wanted.sort((a, b) => byName.compare(a.name, b.name)));
  else if (!look) say("There are no photos or clips in that.");
  const skipped = others.length - wanted.length;
  if (wanted.length && skipped) say(`Skipped ${counted(skipped, "file")} as neither photo nor clip.`);
}

async function walk(entry) {
  if (entry.isFile) {
    // An unreadable file still gets its thumbnail, to say so.
    const file = await new Promise((resolve) => entry.file(resolve, () => resolve(null)));
    return [{ name: entry.fullPath.slice(1), file }];
  }
  const reader = entry.createReader();
  const found = [];
  for (let batch; (batch = await new Promise((resolve) => reader.readEntries(resolve, () => resolve([])))).length; ) {
    found.push(...(await Promise.all(batch.map(walk))));
  }
  return found.flat();
}

for (const [input, buttons] of [["files", ["add", "welcome-add"]], ["folder", ["add-folder", "welcome-folder"]]]) {
  for (const button of buttons) $(button).onclick = () => $(input).click();
  $(input).onchange = ({ target }) => {
    take([...target.files].map((file) => ({ name: file.webkitRelativePath || file.name, file })));
    target.value = "";
  };
}

addEventListener("dragover", (event) => {
  event.preventDefault();
  $("drop").hidden = !event.dataTransfer.types.includes("Files");
});
addEventListener("dragleave", (event) => ($("drop").hidden ||= !event.relatedTarget));
addEventListener("drop", async (event) => {
  event.preventDefault();
  $("drop").hidden = true;
  const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file");
  const found = dropped.map((item) => {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    return entry?.isDirectory ? walk(entry) : [{ name: file.name, file }];
  });
  if (found.length) take((await Promise.all(found)).flat());
});

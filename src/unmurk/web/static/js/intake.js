// Getting files from a drop or a file dialog.

import { about, checkServer } from "./api.js";
import { $ } from "./dom.js";
import { findTwin } from "./identity.js";
import { loadLook } from "./looks.js";
import { complain, post, withdraw } from "./messages.js";
import { reclaim } from "./recovery.js";
import { select, state, takeOut } from "./state.js";
import { upload } from "./uploads.js";
import { counted } from "./words.js";

const byName = new Intl.Collator(undefined, { numeric: true });
const isHidden = (name) => /(^|\/)(\.|__MACOSX\/|@eaDir\/|THMBNL\/|\$RECYCLE\.BIN\/)/i.test(name);
const isMedia = (name) => about.suffixes.some((suffix) => name.toLowerCase().endsWith(suffix));
const isLook = (name) => /^[^/]*\.(json|cube)$/i.test(name);

function tellOf(topic, skipped, reason) {
  if (skipped.length) post(topic, `Skipped ${counted(skipped.length, "file")} ${reason}:`, { names: skipped.map(({ name }) => name) });
  else withdraw(topic);
}

/** Add each file that is not there yet, with its earlier settings if it was missing. */
async function admit(found) {
  const [fresh, doubles, returned, retried] = [[], [], [], []];
  let awaited = state.missing?.items ?? [];
  for (const { name, file } of found) {
    const item = { name, file, size: file?.size, modified: file?.lastModified };
    const present = await findTwin(item, state.items);
    const missing = !present && (await findTwin(item, awaited));
    if (missing) {
      returned.push(missing);
      awaited = awaited.filter((each) => each !== missing);
    }
    if (present?.error) retried.push(present);
    if (present && !present.error) doubles.push(present);
    else fresh.push({ ...item, choices: missing?.choices, frame: missing?.frame });
  }
  await reclaim(returned);
  retried.forEach(takeOut);
  if (fresh.length) upload(fresh.map((item) => ({ ...item, choices: item.choices ?? state.usual })));
  else if (doubles.length) select(doubles[0]);
  tellOf("doubles", doubles, "that you have added already");
}

/** `found` holds { name, file }. A folder's other files are passed over; a file given by itself is always tried. */
async function sortOut(found) {
  await checkServer();
  const visible = found.filter(({ name }) => !name.includes("/") || !isHidden(name.slice(name.indexOf("/"))));
  visible.sort((a, b) => byName.compare(a.name, b.name));
  const look = visible.find(({ name }) => isLook(name));
  const isWanted = ({ name }) => !isLook(name) && (!name.includes("/") || isMedia(name));
  withdraw("failure");
  await admit(visible.filter(isWanted));
  tellOf("skipped", visible.filter((each) => each !== look && !isWanted(each)), "as neither photo nor clip");
  if (!visible.length) throw new Error("there are no photos or clips in that folder");
  if (look) await loadLook(look.file);
}

let taking = Promise.resolve();

/** One drop after another, so that the second sees what the first has added. */
const take = (found) => (taking = taking.then(() => sortOut(found)).catch(complain));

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

// Keeping the work in this browser, as it changes. The server lists nothing, so only this browser knows its files' keys.

import { about, discard, retire } from "./api.js";
import { $ } from "./dom.js";
import { resume } from "./downloads.js";
import { emit, on } from "./events.js";
import { forgetHistory, removedKeys } from "./history.js";
import { isTwin } from "./identity.js";
import { post } from "./messages.js";
import { CUT_OFF, RESTARTED, setAside } from "./recovery.js";
import { DEFAULTS, add, select, settle, state } from "./state.js";

const VERSION = 2;
const SAVE_MS = 50;
/** What is not worth keeping, or cannot be kept, of an item and of a download. */
const PASSING = new Set(["file", "upload", "facts", "error", "thumbnail", "thumbnailAddress", "row"]);
const HOLD_CHOICES = new Set(["choices", "usual"]);
const tabs = new BroadcastChannel("unmurk");
let timer = null;
let inCharge = false;

function packed(name, value) {
  if (PASSING.has(name)) return undefined;
  return HOLD_CHOICES.has(name) && value ? Object.fromEntries(Object.entries(value).filter(([control, given]) => given !== DEFAULTS[control])) : value;
}

const unpacked = (name, value) => (HOLD_CHOICES.has(name) ? { ...DEFAULTS, ...value } : value);

function save() {
  timer = null;
  if (!inCharge) return;
  const { items, usual, locked, missing, output } = state;
  const jobs = state.jobs.filter((job) => job.path);
  const work = { version: VERSION, run: about.run, items, current: items.indexOf(state.current), usual, locked, missing, output, jobs };
  try {
    localStorage.setItem("unmurk", JSON.stringify({ ...work, removed: removedKeys() }, packed));
  } catch {
    cannotKeep();
  }
}

function cannotKeep() {
  inCharge = false;
  post("storage", "This browser will not store your settings, so download your results before you close or reload the tab.");
}

function load() {
  try {
    const saved = JSON.parse(localStorage.getItem("unmurk"), unpacked);
    return saved?.version === VERSION ? saved : null;
  } catch {
    return null;
  }
}

export function restore() {
  const saved = load();
  inCharge = true;
  tabs.postMessage({ opened: true });
  if (!saved) return;
  const { items, usual, locked, missing, output } = saved;
  Object.assign(state, { missing, output });
  if (saved.run === about.run) {
    Object.assign(state, { usual, locked });
    add(items.filter((item) => item.key));
    select(items[saved.current]?.key ? items[saved.current] : (state.items[0] ?? null));
    setAside(CUT_OFF, items.filter((item) => !item.key));
    for (const key of saved.removed) discard(`files/${key}`);
    saved.jobs.forEach(resume);
  } else {
    setAside(RESTARTED, items, { usual, locked });
  }
  forgetHistory();
  for (const name of ["missing", "output"]) emit(name);
  settle();
}

/** Two tabs would write over each other's work, so the newer takes over, and is handed the files that the older has open. */
function handOver() {
  inCharge = false;
  retire();
  const open = [...state.items, ...(state.missing?.items ?? [])].filter((item) => item.file);
  for (const item of open) item.upload?.abort();
  tabs.postMessage({ files: open.map(({ name, size, modified, mark, file }) => ({ name, size, modified, mark, file })) });
  tabs.close();
  $("elsewhere").showModal();
}

function takeOver(files) {
  for (const item of [...state.items, ...(state.missing?.items ?? [])]) item.file ??= files.find((other) => isTwin(item, other))?.file;
  emit("missing");
}

tabs.onmessage = ({ data }) => (data.opened ? handOver() : takeOver(data.files));
$("elsewhere").onclose = () => location.reload();
on("added removed item settled selection frame output jobs missing history", () => (timer ??= setTimeout(save, SAVE_MS)));
addEventListener("pagehide", () => timer && save());

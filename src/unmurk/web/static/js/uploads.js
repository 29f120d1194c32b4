// Sending files to the server, two at a time, and the one on show first.

import { about, address, json } from "./api.js";
import { workers } from "./pacing.js";
import { add, emit, on, remove, select, state } from "./state.js";
import { loadThumbnail } from "./strip.js";
import { capitalised } from "./words.js";

/** The item that a drop opened on. If it turns out bad, the next one takes its place. */
let opening;
const open = (item) => select((opening = item));

const isWaiting = (item) => item && !item.upload && !item.error;

export const isArriving = (item) => !item.facts && !item.error;

async function send(item) {
  if (!item.file) throw new Error("the browser could not read it");
  if (item.file.size > about.maxBytes) throw new Error(`it is past the limit of ${about.maxBytes / 2 ** 30} GiB`);
  const options = { method: "POST", body: item.file, signal: item.upload.signal };
  const { key, name } = await json(address("files", { name: item.name }), options).catch(async (error) => {
    const readable = await item.file.slice(0, 1).arrayBuffer().catch(() => false);
    throw readable ? error : new Error("the browser could not read it");
  });
  Object.assign(item, { key, storedName: name, file: null });
}

async function bringIn(item) {
  item.upload = new AbortController();
  const restored = Boolean(item.key);
  try {
    if (!restored) await send(item);
    item.facts = await json(address(`files/${item.key}`));
  } catch (error) {
    if (restored && error.status === 404) return remove(item);
    item.error = capitalised(error.message.replace(`cannot read ${item.storedName}: `, "").replace(/^it /, "the file "));
  }
  emit("item", item);
  if (item.error && item === opening && item === state.current) open(state.items[state.items.indexOf(item) + 1] ?? item);
  if (item.facts) await loadThumbnail(item);
}

const wake = workers(2, () => (isWaiting(state.current) ? state.current : state.items.find(isWaiting)), bringIn);

on("added", () => queueMicrotask(wake));

export function upload(found) {
  const items = found.map(({ name, file }) => ({ name, file, choices: { ...state.usual } }));
  add(items);
  open(items[0]);
}

addEventListener("beforeunload", (event) => state.items.some((item) => !item.key && !item.error) && event.preventDefault());

// Sending files to the server, two at a time, and the one on show first.

import { Interrupted, about, address, json } from "./api.js";
import { emit, on } from "./events.js";
import { markOf } from "./identity.js";
import { workers } from "./pacing.js";
import { add, select, state } from "./state.js";
import { loadThumbnail } from "./strip.js";
import { capitalised } from "./words.js";

/** The item that a drop opened on. If it turns out bad, the next one takes its place. */
let opening;
const open = (item) => select((opening = item));

const isWaiting = (item) => item && !item.upload && !item.error;

async function send(item) {
  item.mark = item.file && (await markOf(item.file));
  if (!item.mark) throw new Error("the browser could not read it; is its card or drive still there?");
  if (item.size > about.maxBytes) throw new Error(`it is past the limit of ${about.maxBytes / 2 ** 30} GiB`);
  const { key, name } = await json(address("files", { name: item.name }), { method: "POST", body: item.file, signal: item.upload.signal });
  Object.assign(item, { key, storedName: name });
}

async function bringIn(item) {
  item.upload = new AbortController();
  try {
    if (!item.key) await send(item);
    item.facts = await json(address(`files/${item.key}`));
  } catch (error) {
    if (error instanceof Interrupted) return void (item.upload = null);
    const cause = error.message.replace(/^cannot (read|use) /, "").replace(`${item.storedName}: `, "");
    item.error = capitalised(cause.replace(/^it /, "the file "));
  }
  emit("item", item);
  if (item.error && item === opening && item === state.current) open(state.items[state.items.indexOf(item) + 1] ?? item);
  if (item.facts) await loadThumbnail(item);
}

const wake = workers(2, () => (isWaiting(state.current) ? state.current : state.items.find(isWaiting)), bringIn);

on("added", () => queueMicrotask(wake));

export function upload(items) {
  add(items);
  open(items[0]);
}

addEventListener("beforeunload", (event) => state.items.some((item) => !item.key && !item.error) && event.preventDefault());

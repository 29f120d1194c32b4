// When the server stops, or lacks files that the page has settings for: one message, and a way on.

import { address, checkServer, json } from "./api.js";
import { $ } from "./dom.js";
import { emit, on } from "./events.js";
import { forgetHistory } from "./history.js";
import { complain, post, withdraw } from "./messages.js";
import { DEFAULTS, add, select, settle, state, takeOut } from "./state.js";
import { baseName, counted } from "./words.js";

export const RESTARTED = "unmurk was restarted, and deleted its copies of your files.";
export const CUT_OFF = "The page was closed or reloaded while files were still coming in.";

/** What a browser's storage has room for, with as many again in the strip. */
const MOST_KEPT = 10_000;

/** Set work aside until its files are added again. `shared` has the `usual` choices and the `locked` look. */
export function setAside(cause, items, shared = {}) {
  if (!items.length) return;
  const bare = items.map(({ name, size, modified, mark, file, choices, frame }) => ({ name, size, modified, mark, file, choices, frame }));
  state.missing = { ...state.missing, ...shared, cause, items: [...(state.missing?.items ?? []), ...bare].slice(-MOST_KEPT) };
  emit("missing");
}

/** Take missing items off the list. The first to return bring back what they shared, unless new work has begun. */
export async function reclaim(items) {
  if (!items.length) return;
  const { cause, usual, locked } = state.missing;
  const left = state.missing.items.filter((item) => !items.includes(item));
  state.missing = left.length ? { cause, items: left } : null;
  emit("missing");
  if (state.items.length || !usual) return;
  const look = locked && (await json(address("looks"), { method: "POST", body: locked.text }).catch(complain));
  Object.assign(state, { usual, locked: look ? { ...locked, choices: { ...locked.choices, look: look.key } } : null });
  forgetHistory();
  settle();
}

/** Only on a click: whoever listens on this port now need not be the one who did before. */
async function bringBack(items) {
  await reclaim(items);
  add(items);
  select(items[0]);
}

function forget() {
  state.missing = null;
  emit("missing");
}

function draw() {
  if (!state.missing) return withdraw("missing");
  const { cause, items } = state.missing;
  const atHand = items.filter((item) => item.file);
  const way = atHand.length ? { "Carry on": () => bringBack(atHand) } : { "Add them again": () => $("files").click() };
  const text = `${cause} Your settings for ${counted(items.length, "file")} are kept${atHand.length ? "" : ", and return when you add the files again"}.`;
  post("missing", text, { names: items.map(({ name }) => baseName(name)), actions: { ...way, "Forget them": forget } });
}

function setAway(away) {
  for (const part of document.querySelectorAll("header, main")) part.inert = away;
  if (!away) return withdraw("server");
  post("server", "unmurk has stopped. Start it again with “unmurk serve”, and carry on here: your settings are kept.", { actions: {} });
}

on("restarted", () => {
  const { items, usual, locked } = state;
  const usable = items.filter((item) => !item.error);
  select(null);
  for (const item of items.toReversed()) takeOut(item);
  Object.assign(state, { usual: DEFAULTS, locked: null });
  forgetHistory();
  settle();
  setAside(RESTARTED, usable, { usual, locked });
});
on("missing up restarted", draw);
on("down", () => setAway(true));
on("up", () => setAway(false));
addEventListener("focus", checkServer);

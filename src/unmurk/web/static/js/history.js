// Undo and redo, of settings and of removals. The server keeps a removed file for as long as it can be brought back.

import { discard } from "./api.js";
import { $ } from "./dom.js";
import { emit, on } from "./events.js";
import { isTwin } from "./identity.js";
import { say } from "./messages.js";
import { DEFAULTS, add, select, setView, settle, state, takeOut } from "./state.js";
import { baseName } from "./words.js";

const MOST_STEPS = 500;

/** A step has an `item`, and either the `index` that it was removed from, or `changes`: [holder, name, before, after]. */
let past = [];
let future = [];
/** The values at the last step, by their holder. */
const noted = new WeakMap();
let keyIsHeld = false;

const isRemoval = (step) => !step.changes;

export const removedKeys = () => past.filter(isRemoval).map(({ item }) => item.key).filter(Boolean);

function note(items = state.items) {
  noted.set(state, { usual: state.usual, locked: state.locked });
  for (const item of items) noted.set(item, { choices: item.choices });
}

function record(step) {
  past.push(step);
  future = [];
  const oldest = past.length > MOST_STEPS && past.shift();
  if (oldest && isRemoval(oldest) && oldest.item.key) discard(`files/${oldest.item.key}`);
  emit("history");
}

function recordChanges() {
  const differ = (before, after) => before !== after && JSON.stringify(before) !== JSON.stringify(after);
  const changes = [state, ...state.items]
    .flatMap((holder) => Object.entries(noted.get(holder)).map(([name, before]) => [holder, name, before, holder[name]]))
    .filter(([, , before, after]) => differ(before, after));
  note();
  if (!changes.length) return;
  if (keyIsHeld && !future.length && past.at(-1)?.changes && past.at(-1).item === state.current) past.at(-1).changes.push(...changes);
  else record({ item: state.current, changes });
}

function removeAndTidy(step) {
  takeOut(step.item);
  // An emptied strip starts afresh, so that one dive's look does not pass to the next.
  step.shared = state.items.length ? null : { usual: state.usual, locked: state.locked };
  if (step.shared) Object.assign(state, { usual: DEFAULTS, locked: null });
  note();
  settle();
}

export function remove(item) {
  if (!state.items.includes(item)) return;
  const step = { item, index: state.items.indexOf(item) };
  removeAndTidy(step);
  record(step);
  say(`Removed ${baseName(item.name)}`, { Undo: undo });
}

function show({ item }) {
  note();
  if (state.items.includes(item)) select(item);
  if (state.locked && state.view !== "split") setView("split");
  settle();
  emit("history");
}

function undo() {
  const step = past.pop();
  if (!step) return;
  future.push(step);
  if (!isRemoval(step)) for (const [holder, name, before] of step.changes.toReversed()) holder[name] = before;
  else if (!state.items.some((other) => isTwin(other, step.item))) {
    if (!state.items.length) Object.assign(state, step.shared);
    add([step.item], step.index);
  }
  show(step);
}

function redo() {
  const step = future.pop();
  if (!step) return;
  past.push(step);
  if (isRemoval(step)) removeAndTidy(step);
  else for (const [holder, name, , after] of step.changes) holder[name] = after;
  show(step);
}

/** What is there now becomes the beginning. */
export function forgetHistory() {
  past = [];
  future = [];
  note();
  emit("history");
}

function draw() {
  $("undo").disabled = !past.length;
  $("redo").disabled = !future.length;
}

$("undo").onclick = undo;
$("redo").onclick = redo;
addEventListener("keydown", (event) => (keyIsHeld = event.repeat), { capture: true });
for (const name of ["keyup", "blur"]) addEventListener(name, () => (keyIsHeld = false));
on("added", note);
on("settled", recordChanges);
on("history", draw);
forgetHistory();

// What the page knows. Choices are replaced and never changed, so that the history can hold on to them.

import { about } from "./api.js";
import { emit } from "./events.js";

export const NEUTRAL = Object.fromEntries(about.controls.map(({ name, neutral }) => [name, neutral]));
export const DEFAULTS = { method: about.defaultMethod, ...NEUTRAL };

export const state = {
  /** Each has a name and choices; a key once uploaded; then facts, or an error. */
  items: [],
  current: null,
  /** What a new item starts with. */
  usual: DEFAULTS,
  /** While one look is locked: { note, text, choices }, which all items share. `text` is the look's file. */
  locked: null,
  /** Work whose files the server lacks: { cause, items, usual, locked }. */
  missing: null,
  output: { format: null, strip_location: false },
  /** The list of downloads. */
  jobs: [],
  view: "split",
  clipping: false,
};

export const choicesOf = (item) => state.locked?.choices ?? item.choices;

export const isClip = (item) => item?.facts?.seconds !== undefined;

export const isArriving = (item) => !item.facts && !item.error;

/** The middle of the frame on show, which rounding cannot move to a neighbour. */
export const secondsOf = (item) => (item.frame ? (item.frame + 0.5) / item.facts.rate : 0);

/** The current item, if it can be shown. */
export const ready = () => (state.current?.facts ? state.current : null);

export const shapeOf = ({ facts }) => (facts.width * (facts.stretch ?? 1)) / facts.height;

export function settle() {
  emit("choices");
  emit("settled");
}

export function choose(changes, { settled = true } = {}) {
  const choices = { ...choicesOf(state.current), ...changes };
  if (state.locked) state.locked = { ...state.locked, choices };
  else state.current.choices = choices;
  if (settled) settle();
  else emit("choices");
}

export function select(item) {
  if (item === state.current) return;
  state.current = item;
  emit("selection");
}

export function step(by) {
  select(state.items[state.items.indexOf(state.current) + by] ?? state.current);
}

export function setView(view) {
  state.view = view;
  emit("view");
}

export function add(items, index = state.items.length) {
  state.items = [...state.items.slice(0, index), ...items, ...state.items.slice(index)];
  emit("added", items);
}

export function takeOut(item) {
  const index = state.items.indexOf(item);
  if (index < 0) return;
  state.items.splice(index, 1);
  if (!item.key) item.upload?.abort();
  if (item === state.current) select(state.items[index] ?? state.items.at(-1) ?? null);
  emit("removed", item);
}

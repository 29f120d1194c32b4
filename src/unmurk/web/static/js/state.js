// What the page knows, and the events that announce each change.
//
//   added, removed      with the items, or the item
//   item                with an item that has been read, or has failed
//   analysed            with an item that its method has now seen
//   choices             a look has changed; `settled` follows once the slider is let go
//   selection, frame, view, resized

import { about, discard } from "./api.js";

export const NEUTRAL = Object.fromEntries(about.controls.map(({ name, neutral }) => [name, neutral]));

export const state = {
  /** Each has a name and choices; a key once uploaded; then facts, or an error. */
  items: [],
  current: null,
  /** What a new item starts with. */
  usual: { method: about.defaultMethod, ...NEUTRAL },
  /** While one look is locked: { source, choices }, which all items share. */
  locked: null,
  view: "split",
};

const events = new EventTarget();

export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export function on(names, listener) {
  for (const name of names.split(" ")) events.addEventListener(name, (event) => listener(event.detail));
}

export const choicesOf = (item) => state.locked?.choices ?? item.choices;

export const isClip = (item) => item?.facts?.seconds !== undefined;

/** The middle of the frame on show, which rounding cannot move to a neighbour. */
export const secondsOf = (item) => (item.frame ? (item.frame + 0.5) / item.facts.rate : 0);

/** The current item, if it can be shown. */
export const ready = () => (state.current?.facts ? state.current : null);

export const shapeOf = ({ facts }) => (facts.width * (facts.stretch ?? 1)) / facts.height;

export function choose(changes, { settled = true } = {}) {
  Object.assign(choicesOf(state.current), changes);
  emit("choices");
  if (settled) emit("settled");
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

export function add(items) {
  for (const item of items) state.items.push(item);
  emit("added", items);
}

export function remove(item) {
  const index = state.items.indexOf(item);
  if (index < 0) return;
  state.items.splice(index, 1);
  item.upload?.abort();
  if (item.key) discard(`files/${item.key}`);
  if (item === state.current) select(state.items[index] ?? state.items.at(-1) ?? null);
  emit("removed", item);
}

// Surviving a reload. The server lists nothing, so the keys of the files live only in this tab.

import { add, emit, select, state } from "./state.js";

export function restore() {
  const saved = JSON.parse(sessionStorage.getItem("unmurk"));
  if (saved?.version !== 1 || !saved.items.length) return;
  Object.assign(state, { usual: saved.usual, locked: saved.locked });
  add(saved.items);
  select(saved.items[saved.current] ?? saved.items[0]);
  emit("choices");
}

addEventListener("pagehide", () => {
  const kept = state.items.filter((item) => item.key);
  const items = kept.map(({ key, name, storedName, choices, frame }) => ({ key, name, storedName, choices, frame }));
  const { usual, locked } = state;
  sessionStorage.setItem("unmurk", JSON.stringify({ version: 1, items, current: kept.indexOf(state.current), usual, locked }));
});

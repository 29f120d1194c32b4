// Keyboard shortcuts, and the dialog that lists them.

import { $, element } from "./dom.js";
import { remove, state, step } from "./state.js";
import { holdOriginal, pan } from "./viewer.js";

const PAN = 120;
const press = (id) => () => $(id).checkVisibility() && $(id).click();

function nudge(id, by) {
  return () => {
    if ($(id).matches(":disabled") || !$(id).checkVisibility()) return;
    $(id).stepUp(by);
    for (const name of ["input", "change"]) $(id).dispatchEvent(new Event(name));
  };
}

const methodKeys = [...$("methods").querySelectorAll("input")].map((radio, index) => [index + 1, () => state.current && radio.click()]);

/** What the dialog shows as keys, what it says, and each key's action. */
const SHORTCUTS = [
  [["O"], "Add photos or clips", { o: () => $("files").click() }],
  [["←", "→"], "Previous or next picture", { arrowleft: () => step(-1), arrowright: () => step(1) }],
  [["B"], "Hold to see the original", { b: () => holdOriginal(true) }],
  [["Z"], "Zoom to full size, or back", { z: press("zoom") }],
  [["Shift", "arrows"], "Move about when zoomed in", {
    "shift+arrowleft": () => pan(-PAN, 0), "shift+arrowright": () => pan(PAN, 0),
    "shift+arrowup": () => pan(0, -PAN), "shift+arrowdown": () => pan(0, PAN),
  }],
  [["M"], "Methods side by side, or back", { m: () => press(state.view === "split" ? "view-methods" : "view-split")() }],
  [[`1–${methodKeys.length}`], "Choose a method", Object.fromEntries(methodKeys)],
  [["−", "+"], "Strength", { "-": nudge("strength", -5), "+": nudge("strength", 5), "=": nudge("strength", 5) }],
  [["C", "W"], "Cooler or warmer", { c: nudge("warmth", -5), w: nudge("warmth", 5) }],
  [["G"], "Pick a grey point: arrows, then Enter", { g: press("pick") }],
  [[",", "."], "Previous or next frame of a clip", { ",": nudge("frame", -1), ".": nudge("frame", 1) }],
  [["L"], "Use this look for all, or unlock it", { l: press("lock") }],
  [["D"], "Download this one", { d: press("download") }],
  [["Shift", "D"], "Download all", { "shift+d": press("download-all") }],
  [["Delete"], "Remove from the strip", { delete: () => remove(state.current), backspace: () => remove(state.current) }],
  [["?"], "Show this list", { "?": () => $("keys").showModal() }],
];
const actions = new Map(SHORTCUTS.flatMap(([, , keys]) => Object.entries(keys)));

for (const [keys, meaning] of SHORTCUTS) {
  const term = element("dt");
  term.append(...keys.map((textContent) => element("kbd", { textContent })));
  $("key-list").append(term, element("dd", { textContent: meaning }));
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const isArrow = key.startsWith("arrow");
  const isTaken = event.target.matches("select") || (isArrow && event.target.matches("[type=range], [type=radio]"));
  if (isTaken || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || $("keys").open) return;
  const action = (event.shiftKey && actions.get(`shift+${key}`)) || actions.get(key);
  if (!action) return;
  event.preventDefault();
  // Only moves repeat: a held Delete would empty the strip.
  if (!event.repeat || isArrow || "-+=cw,.".includes(key)) action();
});
addEventListener("keyup", (event) => event.key.toLowerCase() === "b" && holdOriginal(false));
addEventListener("blur", () => holdOriginal(false));
$("show-keys").onclick = () => $("keys").showModal();

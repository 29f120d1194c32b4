// Keyboard shortcuts, and the dialog that lists them.

import { $, element } from "./dom.js";
import { remove } from "./history.js";
import { methodButtons } from "./panel.js";
import { state, step } from "./state.js";
import { holdOriginal, pan } from "./viewer.js";

const PAN = 120;
const MOST_NUMBERED = 9;
const press = (id) => () => state.current && !$(id).closest("[hidden]") && $(id).click();

function nudge(id, by) {
  return () => {
    if (!state.current || $(id).matches(":disabled") || $(id).closest("[hidden]")) return;
    $(id).stepUp(by);
    for (const name of ["input", "change"]) $(id).dispatchEvent(new Event(name));
  };
}

const methodKeys = methodButtons.slice(0, MOST_NUMBERED).map((button, index) => [index + 1, () => state.current && button.click()]);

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
  [["J"], "Show where detail is lost to white or black", { j: press("blown") }],
  [[",", "."], "Previous or next frame of a clip", { ",": nudge("frame", -1), ".": nudge("frame", 1) }],
  [["L"], "Use this look for all, or unlock it", { l: press("lock") }],
  [["D"], "Download this one", { d: press("download") }],
  [["Shift", "D"], "Download all", { "shift+d": press("download-all") }],
  [["Delete"], "Remove from the strip", { delete: () => remove(state.current), backspace: () => remove(state.current) }],
  [["Ctrl", "Z"], "Undo", { "ctrl+z": () => $("undo").click() }],
  [["Ctrl", "Shift", "Z"], "Redo", { "ctrl+shift+z": () => $("redo").click(), "ctrl+y": () => $("redo").click() }],
  [["?"], "Show this list", { "?": () => $("keys").showModal() }],
];
const actions = new Map(SHORTCUTS.flatMap(([, , keys]) => Object.entries(keys)));

for (const [keys, meaning] of SHORTCUTS) {
  const term = element("dt");
  term.append(...keys.map((textContent) => element("kbd", { textContent })));
  $("key-list").append(term, element("dd", { textContent: meaning }));
}

/** Whether the control with the focus has a use of its own for the key, or might be thought to. */
function isKept(key, target) {
  if (key === "delete" || key === "backspace") return Boolean(target.closest('aside, input, [role="slider"]'));
  return key.startsWith("arrow") && target.matches("[type=range]");
}

addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  if (isKept(key, event.target) || event.defaultPrevented || event.altKey || document.querySelector("dialog[open], main[inert]")) return;
  const held = event.ctrlKey || event.metaKey ? "ctrl+" : "";
  const action = (event.shiftKey && actions.get(`${held}shift+${key}`)) || actions.get(held + key);
  if (!action) return;
  event.preventDefault();
  // Only moves repeat: a held Delete would empty the strip.
  if (!event.repeat || held || key.startsWith("arrow") || "-+=cw,.".includes(key)) action();
});
addEventListener("keyup", (event) => event.key.toLowerCase() === "b" && holdOriginal(false));
addEventListener("blur", () => holdOriginal(false));
$("show-keys").onclick = () => $("keys").showModal();

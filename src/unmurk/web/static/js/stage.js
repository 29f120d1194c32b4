// Which view fills the stage, and the caption above it.

import { $, onSingleClick } from "./dom.js";
import { on } from "./events.js";
import { remove } from "./history.js";
import { setView, state } from "./state.js";
import { baseName } from "./words.js";

function draw() {
  document.body.classList.toggle("empty", !state.items.length);
  const item = state.current;
  if (!item) return;
  const { facts, error } = item;
  const size = facts && `${facts.width} × ${facts.height}`;
  const position = state.items.length > 1 && `${state.items.indexOf(item) + 1} of ${state.items.length}`;
  $("title").textContent = baseName(item.name);
  $("facts").textContent = [size, position].filter(Boolean).join(" · ");
  $("cause").textContent = error ?? "";
  $("problem").hidden = !error;
  $("viewport").hidden = !facts || state.view !== "split";
  $("grid").hidden = !facts || state.view !== "methods";
  $("zoom").disabled = $("viewport").hidden;
  $("view-split").ariaPressed = state.view === "split";
  $("view-methods").ariaPressed = state.view === "methods";
  $("view-methods").disabled = Boolean(state.locked);
}

on("added removed selection item view settled", draw);
$("view-split").onclick = () => setView("split");
$("view-methods").onclick = () => setView("methods");
onSingleClick($("remove"), () => remove(state.current));

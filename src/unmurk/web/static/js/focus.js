// When the control that has the focus goes away, the focus moves to the current thumbnail, so that Tab goes on from there.

import { $ } from "./dom.js";
import { on } from "./events.js";

function catchFocus() {
  const held = document.activeElement;
  if (held !== document.body && held.checkVisibility({ visibilityProperty: true }) && !held.matches(":disabled")) return;
  ($("strip").querySelector('[aria-current="true"]') ?? $("welcome-add")).focus({ preventScroll: true });
}

on("added removed item view settled jobs missing history", () => queueMicrotask(catchFocus));

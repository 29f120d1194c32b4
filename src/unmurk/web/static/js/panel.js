// The method, the grey point, and resetting everything.

import { about } from "./api.js";
import { $, element } from "./dom.js";
import { on } from "./events.js";
import { NEUTRAL, choicesOf, choose, state } from "./state.js";
import { methodTitle } from "./words.js";

// Buttons, since a radio button would keep the arrow keys to itself.
export const methodButtons = about.methods.map(({ name, summary, first }) => {
  const button = element("button", { value: name, textContent: methodTitle(name), title: summary, onclick: () => choose({ method: name }) });
  $(first ? "first-methods" : "other-methods").append(button);
  return button;
});

function showOthers(shown) {
  $("other-methods").hidden = !shown;
  $("more-methods").ariaExpanded = shown;
}

function draw() {
  if (!state.current) return;
  $("controls").disabled = Boolean(state.current.error);
  const choices = choicesOf(state.current);
  for (const button of methodButtons) button.ariaPressed = !state.locked && button.value === choices.method;
  if ($("other-methods").querySelector('[aria-pressed="true"]')) showOthers(true);
  $("methods").disabled = Boolean(state.locked);
  $("summary").textContent = state.locked ? "One look is locked for all pictures." : "";
  $("reset").disabled = Object.keys(NEUTRAL).every((name) => choices[name] === NEUTRAL[name]);
  $("clear-grey").hidden = !choices.grey;
  $("clear-grey").title = `Remove the grey point (${choices.grey?.replaceAll(",", " ")})`;
  $("swatch").style.background = `rgb(${choices.grey})`;
}

$("more-methods").onclick = () => showOthers($("other-methods").hidden);
$("reset").onclick = () => choose(NEUTRAL);
$("clear-grey").onclick = () => {
  choose({ grey: null });
  $("pick").focus();
};
on("selection item choices", draw);

// The method and the sliders.

import { about } from "./api.js";
import { $, element, fillTrack } from "./dom.js";
import { NEUTRAL, choicesOf, choose, emit, on, ready, state } from "./state.js";
import { methodTitle } from "./words.js";

const radios = about.methods.map(({ name, summary }) => {
  const radio = element("input", { type: "radio", name: "method", value: name, onchange: () => choose({ method: name }) });
  const chip = element("label", { className: "chip", title: summary });
  chip.append(radio, methodTitle(name));
  $("methods").append(chip);
  return radio;
});

function draw() {
  $("controls").disabled = !ready();
  if (!state.current) return;
  const choices = choicesOf(state.current);
  const [strength, warmth] = [choices.strength, choices.warmth].map((value) => Math.round(100 * value));
  for (const radio of radios) radio.checked = radio.value === choices.method;
  $("method-choice").disabled = Boolean(state.locked);
  $("summary").textContent = state.locked
    ? "Unlock the look to choose another method."
    : `${about.methods.find(({ name }) => name === choices.method).summary}.`;
  $("strength").value = strength;
  $("warmth").value = warmth;
  $("strength-value").textContent = `${strength}%`;
  $("warmth-value").textContent = `${["−", "", "+"][Math.sign(warmth) + 1]}${Math.abs(warmth)}`;
  fillTrack($("strength"));
  $("reset").disabled = Object.keys(NEUTRAL).every((name) => choices[name] === NEUTRAL[name]);
  $("clear-grey").hidden = !choices.grey;
  $("clear-grey").title = `Remove the grey point (${choices.grey?.replaceAll(",", " ")})`;
  $("swatch").style.background = `rgb(${choices.grey})`;
}

for (const name of ["strength", "warmth"]) {
  $(name).oninput = () => choose({ [name]: $(name).value / 100 }, { settled: false });
  $(name).onchange = () => emit("settled");
  $(name).ondblclick = () => choose({ [name]: NEUTRAL[name] });
}
$("reset").onclick = () => {
  choose(NEUTRAL);
  $("strength").focus();
};
$("clear-grey").onclick = () => {
  choose({ grey: null });
  $("pick").focus();
};
on("selection item choices", draw);

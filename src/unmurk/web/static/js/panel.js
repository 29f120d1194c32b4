// The method and the sliders.

import { about } from "./api.js";
import { $, element, fillTrack } from "./dom.js";
import { NEUTRAL, choicesOf, choose, emit, on, ready, state } from "./state.js";
import { capitalised, methodTitle } from "./words.js";

const radios = about.methods.map(({ name, summary }) => {
  const radio = element("input", { type: "radio", name: "method", value: name, onchange: () => choose({ method: name }) });
  const chip = element("label", { className: "chip", title: summary });
  chip.append(radio, methodTitle(name));
  $("methods").append(chip);
  return radio;
});

const sliders = about.controls.filter(({ neutral }) => typeof neutral === "number").map(({ name, about, between: [low, high] }) => {
  const input = element("input", { id: name, type: "range", min: 100 * low, max: 100 * high, ariaLabel: capitalised(name) });
  const output = element("output", { id: `${name}-value`, ariaHidden: true });
  const label = element("label", { className: "slider", title: about });
  label.append(capitalised(name), output, input);
  $("sliders").append(label);
  input.oninput = () => choose({ [name]: input.value / 100 }, { settled: false });
  input.onchange = () => emit("settled");
  input.ondblclick = () => choose({ [name]: NEUTRAL[name] });
  return (choices) => {
    const value = (input.value = Math.round(100 * choices[name]));
    output.textContent = low < 0 ? `${["−", "", "+"][Math.sign(value) + 1]}${Math.abs(value)}` : `${value}%`;
    if (low >= 0) fillTrack(input);
  };
});

function draw() {
  $("controls").disabled = !ready();
  if (!state.current) return;
  const choices = choicesOf(state.current);
  for (const radio of radios) radio.checked = radio.value === choices.method;
  $("method-choice").disabled = Boolean(state.locked);
  $("summary").textContent = state.locked
    ? "Unlock the look to choose another method."
    : `${about.methods.find(({ name }) => name === choices.method).summary}.`;
  for (const show of sliders) show(choices);
  $("reset").disabled = Object.keys(NEUTRAL).every((name) => choices[name] === NEUTRAL[name]);
  $("clear-grey").hidden = !choices.grey;
  $("clear-grey").title = `Remove the grey point (${choices.grey?.replaceAll(",", " ")})`;
  $("swatch").style.background = `rgb(${choices.grey})`;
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

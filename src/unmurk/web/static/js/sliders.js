// A slider for each number that the server offers: those with no group first, and the rest under their groups' titles.

import { about } from "./api.js";
import { $, fillTrack, fromTemplate } from "./dom.js";
import { emit, on } from "./events.js";
import { choicesOf, choose, state } from "./state.js";
import { capitalised } from "./words.js";

const controls = about.controls.filter(({ slides }) => slides);

function reading(value, { unit, between: [low] }) {
  if (value === null) return "Auto";
  const size = unit ? Math.abs(value).toFixed(2) : Math.round(100 * Math.abs(value));
  return low < 0 ? `${["−", "", "+"][Math.sign(value) + 1]}${size}` : `${size}`;
}

/** Adds it to `parent`, and gives the function that shows a set of choices on it. */
function addSlider(control, parent) {
  const { name, neutral, unit, between: [low, high] } = control;
  const row = Object.assign(fromTemplate("slider"), { title: control.about });
  const [label, input, value] = row.children;
  const reset = () => choose({ [name]: neutral });
  Object.assign(label, { textContent: capitalised(name), htmlFor: name });
  Object.assign(input, { id: name, min: 100 * low, max: 100 * high, step: unit ? 5 : 1 });
  Object.assign(value, { id: `${name}-value`, ariaLabel: `Reset ${name}`, title: neutral === null ? "Back to automatic" : "Reset" });
  input.oninput = () => choose({ [name]: input.value / 100 }, { settled: false });
  input.onchange = () => emit("settled");
  // A click on the handle of an automatic slider moves nothing, yet means its lowest value.
  input.onclick = () => choicesOf(state.current)[name] === null && choose({ [name]: input.value / 100 });
  row.ondblclick = value.onclick = reset;
  parent.append(row);
  return (choices) => {
    const chosen = choices[name];
    input.value = Math.round(100 * (chosen ?? low));
    value.textContent = reading(chosen, control);
    input.ariaValueText = [value.textContent, unit].join(" ").trim();
    row.classList.toggle("moved", chosen !== neutral);
    row.classList.toggle("automatic", chosen === null);
    fillTrack(input, 100 * (neutral > low && neutral < high ? neutral : low));
  };
}

function addGroup(title, members) {
  const group = fromTemplate("group");
  const reset = group.querySelector("button");
  group.querySelector("h2").textContent = title;
  reset.ariaLabel = `Reset ${title}`;
  reset.onclick = () => choose(Object.fromEntries(members.map(({ name, neutral }) => [name, neutral])));
  $("groups").append(group);
  const showReset = (choices) => (reset.disabled = members.every(({ name, neutral }) => choices[name] === neutral));
  return [showReset, ...members.map((control) => addSlider(control, group.lastElementChild))];
}

const shows = [...new Set(controls.map(({ group }) => group))].flatMap((title) => {
  const members = controls.filter(({ group }) => group === title);
  return title ? addGroup(title, members) : members.map((control) => addSlider(control, $("sliders")));
});

on("selection choices", () => state.current && shows.forEach((show) => show(choicesOf(state.current))));

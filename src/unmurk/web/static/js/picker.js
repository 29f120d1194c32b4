// Picking the spot that should be grey, by pointer or by arrow keys.

import { address, json } from "./api.js";
import { complain } from "./cards.js";
import { $ } from "./dom.js";
import { choose, on, secondsOf, setView, state } from "./state.js";
import { placeAt } from "./viewer.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
let picking = false;
let spot;

function aim(x, y) {
  const { left, top, right, bottom } = $("window").getBoundingClientRect();
  spot = { clientX: Math.min(Math.max(x, left), right), clientY: Math.min(Math.max(y, top), bottom) };
  Object.assign($("crosshair").style, { left: `${spot.clientX - left}px`, top: `${spot.clientY - top}px` });
}

function setPicking(wanted) {
  if (wanted && state.view !== "split") setView("split");
  picking = $("pick").ariaPressed = wanted;
  $("viewport").classList.toggle("picking", wanted);
  $("hint").hidden = !wanted;
  if (!wanted) return;
  const { left, top, width, height } = $("window").getBoundingClientRect();
  aim(left + width / 2, top + height / 2);
  $("viewport").focus();
}

async function pick(point) {
  const item = state.current;
  setPicking(false);
  const levels = await json(address(`files/${item.key}/colour`, { ...placeAt(point), seconds: secondsOf(item) }));
  if (item === state.current) choose({ grey: levels.join(",") });
}

$("pick").onclick = () => setPicking(!picking);
$("window").addEventListener("pointermove", (event) => picking && aim(event.clientX, event.clientY));
$("window").addEventListener("click", (event) => picking && pick(event).catch(complain));

addEventListener("keydown", (event) => {
  if (!picking) return;
  const stride = event.shiftKey ? 2 : 16;
  if (event.key in ARROWS) aim(spot.clientX + stride * ARROWS[event.key][0], spot.clientY + stride * ARROWS[event.key][1]);
  else if (event.key === "Enter") pick(spot).catch(complain);
  else if (event.key === "Escape") setPicking(false);
  else return;
  event.preventDefault();
  if (!picking) $("pick").focus();
}, { capture: true });

on("selection view", () => setPicking(false));

// Pointing at places in the picture, by pointer or by arrow keys; and the grey point, which is one such place.

import { address, json } from "./api.js";
import { $, element } from "./dom.js";
import { on } from "./events.js";
import { complain } from "./messages.js";
import { choose, ready, secondsOf, setView, state } from "./state.js";
import { placeAt } from "./viewer.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
/** While the user is asked: { button, hints, places, resolve }. */
let asking = null;
let spot;

function aim(x, y) {
  const { left, top, right, bottom } = $("window").getBoundingClientRect();
  spot = { clientX: Math.min(Math.max(x, left), right), clientY: Math.min(Math.max(y, top), bottom) };
  Object.assign($("crosshair").style, { left: `${spot.clientX - left}px`, top: `${spot.clientY - top}px` });
}

function draw() {
  $("viewport").classList.toggle("picking", Boolean(asking));
  $("hint").hidden = !asking;
  $("hint-text").textContent = asking?.hints[asking.places.length] ?? "";
  $("pins").replaceChildren(...(asking?.places ?? []).map(({ x, y }) => {
    const pin = element("i");
    Object.assign(pin.style, { left: `${100 * x}%`, top: `${100 * y}%` });
    return pin;
  }));
}

function finish(places = null) {
  if (!asking) return;
  asking.button.ariaPressed = false;
  if (document.activeElement === $("viewport")) asking.button.focus({ preventScroll: true });
  asking.resolve(places);
  asking = null;
  draw();
}

function pick(point) {
  if (asking.places.push(placeAt(point)) === asking.hints.length) finish(asking.places);
  else draw();
}

/** Resolves with a place for each hint, or with null if the user gives up. `button` shows that it is asking. */
export function askForPlaces(button, hints) {
  if (state.view !== "split") setView("split");
  finish();
  const { left, top, width, height } = $("window").getBoundingClientRect();
  aim(left + width / 2, top + height / 2);
  button.ariaPressed = true;
  $("viewport").focus();
  return new Promise((resolve) => {
    asking = { button, hints, places: [], resolve };
    draw();
  });
}

async function pickGrey() {
  const item = ready();
  const places = item && (await askForPlaces($("pick"), ["Point at something that should be grey or white: sand, a tank, a slate."]));
  if (!places) return;
  const levels = await json(address(`files/${item.key}/colour`, { ...places[0], seconds: secondsOf(item) }));
  if (item === state.current) choose({ grey: levels.join(",") });
}

$("pick").onclick = () => (asking?.button === $("pick") ? finish() : pickGrey().catch(complain));
$("stop-picking").onclick = () => finish();
$("window").addEventListener("pointermove", (event) => asking && aim(event.clientX, event.clientY));
$("window").addEventListener("click", (event) => asking && pick(event));

addEventListener("keydown", (event) => {
  if (!asking) return;
  const stride = event.shiftKey ? 2 : 16;
  if (event.key in ARROWS) aim(spot.clientX + stride * ARROWS[event.key][0], spot.clientY + stride * ARROWS[event.key][1]);
  else if (event.key === "Enter" && event.target !== $("stop-picking")) pick(spot);
  else if (event.key === "Escape") finish();
  else return;
  event.preventDefault();
}, { capture: true });

on("selection view", () => finish());

// Where the picture lies in the large view: zoom, pan and the divider.

import { $, place } from "./dom.js";
import { emit, on } from "./events.js";
import { ready, shapeOf, state } from "./state.js";

const MOST_ZOOM = 4;
const viewport = $("viewport");
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** Screen pixels to a pixel of the picture; null fits the view. */
let zoom = null;
/** The place in the picture, in shares of its sides, that is in the middle of the view. */
let centre = { x: 0.5, y: 0.5 };
let divider = 50;
let picture = { left: 0, top: 0, width: 1, height: 1 };

const fitting = (item) => (Math.min(viewport.clientHeight, viewport.clientWidth / shapeOf(item)) * devicePixelRatio) / item.facts.height;

function layOut() {
  const item = ready();
  if (!item || !viewport.clientWidth) return;
  const height = ((zoom ?? fitting(item)) * item.facts.height) / devicePixelRatio;
  const width = height * shapeOf(item);
  const seen = { width: Math.min(width, viewport.clientWidth), height: Math.min(height, viewport.clientHeight) };
  const left = clamp(seen.width / 2 - centre.x * width, seen.width - width, 0);
  const top = clamp(seen.height / 2 - centre.y * height, seen.height - height, 0);
  centre = { x: (seen.width / 2 - left) / width, y: (seen.height / 2 - top) / height };
  picture = { left: Math.round(left), top: Math.round(top), width, height };
  const margins = { left: (viewport.clientWidth - seen.width) >> 1, top: (viewport.clientHeight - seen.height) >> 1 };
  place($("window"), { ...seen, ...margins });
  for (const image of [$("before"), $("after"), $("pins")]) place(image, picture);
  viewport.classList.toggle("zoomed", zoom > fitting(item));
  $("zoom-label").textContent = zoom ? `${Math.round(100 * zoom)}%` : "Fit";
}

/** The long side, in screen pixels, at which the picture is drawn. */
export const sideOnScreen = () => Math.max(picture.width, picture.height) * devicePixelRatio;

/** The place in the picture that lies under a point of the page. */
export function placeAt({ clientX, clientY }) {
  const { left, top } = $("window").getBoundingClientRect();
  const x = (clientX - left - picture.left) / picture.width;
  return { x: clamp(x, 0, 1), y: clamp((clientY - top - picture.top) / picture.height, 0, 1) };
}

export function pan(right, down) {
  centre = { x: centre.x + right / picture.width, y: centre.y + down / picture.height };
  layOut();
}

/** What is under `pointer` stays there. */
function zoomTo(next, pointer) {
  const held = pointer && placeAt(pointer);
  zoom = next;
  layOut();
  if (held) {
    const now = placeAt(pointer);
    pan((held.x - now.x) * picture.width, (held.y - now.y) * picture.height);
  }
  emit("resized");
}

export function toggleZoom(pointer) {
  if (ready() && state.view === "split") zoomTo(zoom ? null : 1, pointer);
}

export const holdOriginal = (held) => viewport.classList.toggle("holding", held);

function setDivider(percent) {
  divider = clamp(percent, 0, 100);
  viewport.style.setProperty("--divider", `${divider}%`);
  $("divider").ariaValueNow = Math.round(divider);
}

function zoomBy(factor, pointer) {
  const fit = fitting(ready());
  const next = Math.min((zoom ?? fit) * factor, MOST_ZOOM);
  zoomTo(next > fit ? next : null, pointer);
}

/** The last event of each pointer that is down. */
const pointers = new Map();
let pans = false;
const apart = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;

$("window").addEventListener("pointerdown", (down) => {
  if (down.button) return;
  pans = viewport.matches(".picking") || pointers.size > 0 || (viewport.matches(".zoomed") && !$("divider").contains(down.target));
  pointers.set(down.pointerId, down);
  $("window").setPointerCapture(down.pointerId);
});
$("window").addEventListener("pointermove", (move) => {
  const last = pointers.get(move.pointerId);
  if (!last || !ready()) return;
  const other = [...pointers.values()].find((each) => each !== last);
  const { left, width } = $("window").getBoundingClientRect();
  if (other) zoomBy(apart(move, other) / apart(last, other), other);
  else if (pans) pan(last.clientX - move.clientX, last.clientY - move.clientY);
  else setDivider((100 * (move.clientX - left)) / width);
  pointers.set(move.pointerId, move);
});
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, ({ pointerId }) => pointers.delete(pointerId));
$("window").addEventListener("dblclick", toggleZoom);

viewport.addEventListener("wheel", (event) => {
  if (!ready()) return;
  event.preventDefault();
  zoomBy(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 500)), event);
}, { passive: false });

$("divider").addEventListener("keydown", (event) => {
  const by = { ArrowLeft: -5, ArrowDown: -5, ArrowRight: 5, ArrowUp: 5, Home: -100, End: 100 }[event.key];
  if (!by || event.shiftKey) return;
  event.preventDefault();
  setDivider(divider + by);
});

$("zoom").onclick = () => toggleZoom();
new ResizeObserver(() => zoomTo(zoom)).observe(viewport);
on("selection", () => (zoom = null));
on("selection item view", layOut);
setDivider(divider);

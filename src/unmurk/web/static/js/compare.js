// The methods side by side.

import { about, address, patiently } from "./api.js";
import { $, fromTemplate, showBlob } from "./dom.js";
import { on } from "./events.js";
import { workers } from "./pacing.js";
import { choose, ready, secondsOf, setView, shapeOf, state } from "./state.js";
import { capitalised, methodTitle } from "./words.js";

const SIDE = 800;
const GAP = 8;
/** Tiles whose long side would be under this scroll instead. */
const SMALLEST = 130;

const tiles = [{ summary: "As it was taken" }, ...about.methods].map((method) => {
  const root = Object.assign(fromTemplate("tile"), { title: method.summary, value: method.name ?? "" });
  const [image, status, tag] = root.children;
  const tile = { ...method, root, image, status };
  tag.textContent = method.name ? methodTitle(method.name) : "Original";
  root.onclick = () => {
    if (waitsForClick(tile)) {
      tile.askedFor = frameShown;
      return draw();
    }
    if (method.name) choose({ method: method.name });
    setView("split");
  };
  $("grid").append(root);
  return tile;
});

let frameShown = null;

function waitsForClick(tile) {
  return tile.slow && tile.askedFor !== frameShown && state.current.choices.method !== tile.name;
}

function setStatus({ status }, text, busy = false) {
  status.textContent = text;
  status.classList.toggle("busy", busy);
}

async function load(tile) {
  const url = (tile.loaded = tile.wanted);
  tile.loading = true;
  try {
    const blob = await (await patiently(url, () => tile.wanted === url))?.blob();
    if (!blob || tile.wanted !== url) return void (tile.loaded = null);
    await showBlob(tile.image, blob);
    setStatus(tile, "");
  } catch (error) {
    showBlob(tile.image, null);
    setStatus(tile, capitalised(error.message));
  } finally {
    tile.loading = false;
  }
}

// The slowest method has a worker of its own, so that it holds up no other tile.
const isDue = (tile) => tile.wanted && tile.wanted !== tile.loaded && !tile.loading;
const loaders = [
  workers(2, () => tiles.find((tile) => !tile.slow && isDue(tile)), load),
  workers(1, () => tiles.find((tile) => tile.slow && isDue(tile)), load),
];

/** The number of columns that makes the tiles largest. */
function layOut() {
  if (!ready()) return;
  const { clientWidth, clientHeight } = $("canvas");
  const shape = shapeOf(ready());
  const share = (room, count) => (room - GAP * (count - 1)) / count;
  const widthAt = (columns) => Math.min(share(clientWidth, columns), shape * share(clientHeight, Math.ceil(tiles.length / columns)));
  let columns = tiles.map((_, index) => index + 1).reduce((best, other) => (widthAt(other) > widthAt(best) ? other : best));
  let width = widthAt(columns);
  if (Math.max(width, width / shape) < SMALLEST) width = share(clientWidth - 2 * GAP, (columns = shape < 1 ? 3 : 2));
  const sizes = { columns, width: `${Math.floor(width)}px`, height: `${Math.floor(width / shape)}px` };
  for (const [name, size] of Object.entries(sizes)) $("grid").style.setProperty(`--${name}`, size);
}

function draw() {
  const item = state.view === "methods" && ready();
  if (!item) return tiles.forEach((tile) => (tile.wanted = null));
  const frame = { seconds: secondsOf(item), side: SIDE };
  const original = address(`files/${item.key}/original`, frame);
  const isNew = original !== frameShown;
  frameShown = original;
  for (const tile of tiles) {
    const result = address(`files/${item.key}/preview`, { ...frame, ...item.choices, method: tile.name });
    tile.wanted = waitsForClick(tile) ? null : tile.name ? result : original;
    tile.root.ariaCurrent = tile.name === item.choices.method;
    if (isNew || !tile.wanted) {
      tile.loaded = null;
      showBlob(tile.image, null);
    }
    if (!tile.wanted) setStatus(tile, "Slow: choose it to run it");
    else if (!tile.image.src && tile.wanted !== tile.loaded) setStatus(tile, "Working…", true);
  }
  layOut();
  for (const wake of loaders) wake();
}

on("selection item view choices frame", draw);
new ResizeObserver(layOut).observe($("canvas"));

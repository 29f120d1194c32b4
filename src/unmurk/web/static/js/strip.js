// The strip of thumbnails. Only those in sight follow a change of look at once.

import { address, request } from "./api.js";
import { $, fromTemplate, onSingleClick, showBlob } from "./dom.js";
import { on } from "./events.js";
import { remove } from "./history.js";
import { workers } from "./pacing.js";
import { choicesOf, isClip, select, state } from "./state.js";
import { baseName, clock } from "./words.js";

const DOUBLE_CLICK_MS = 500;
const thumbs = new Map();
const inSight = new Set();
const itemOf = new WeakMap();
const part = (item, selector) => thumbs.get(item).querySelector(selector);
const thumbnailAddress = (item) => address(`files/${item.key}/thumbnail`, choicesOf(item));

export async function loadThumbnail(item) {
  const url = (item.thumbnailAddress = thumbnailAddress(item));
  // The large view is where a failure is told.
  const blob = await request(url).then((response) => response.blob()).catch(() => null);
  if (!blob || url !== item.thumbnailAddress) return;
  item.thumbnail = blob;
  if (thumbs.has(item)) showBlob(part(item, "img"), blob);
}

const isStale = (item) => item.thumbnailAddress && item.thumbnailAddress !== thumbnailAddress(item);
const refresh = workers(1, () => [state.current, ...inSight].find((item) => item && isStale(item)), loadThumbnail);

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (isIntersecting && target.isConnected) inSight.add(itemOf.get(target));
    else inSight.delete(itemOf.get(target));
  }
  refresh();
}, { root: $("strip"), rootMargin: "0px 300px" });

function draw(item) {
  if (!thumbs.has(item)) return;
  thumbs.get(item).classList.toggle("failed", Boolean(item.error));
  part(item, ".cause").textContent = item.error ?? "";
  part(item, ".badge").textContent = isClip(item) ? clock(item.facts.seconds) : "";
  part(item, ".choose").title = [item.name, item.error].filter(Boolean).join("\n");
}

let lastRemoval = -Infinity;

/** The second of two quick clicks lands on the next thumbnail, and not every browser counts taps as a double click. */
function removeUnlessDoubled(item, { timeStamp }) {
  if (timeStamp - lastRemoval < DOUBLE_CLICK_MS) return;
  lastRemoval = timeStamp;
  remove(item);
}

on("added", (items) => {
  const next = thumbs.get(state.items[state.items.indexOf(items.at(-1)) + 1]) ?? null;
  for (const item of items) {
    const thumb = fromTemplate("thumb");
    thumbs.set(item, thumb);
    itemOf.set(thumb, item);
    part(item, ".name").textContent = baseName(item.name);
    part(item, ".choose").onclick = () => select(item);
    onSingleClick(part(item, ".remove"), (event) => removeUnlessDoubled(item, event));
    part(item, ".remove").ariaLabel = `Remove ${item.name}`;
    $("strip").insertBefore(thumb, next);
    watcher.observe(thumb);
    showBlob(part(item, "img"), item.thumbnail);
    draw(item);
  }
});

on("removed", (item) => {
  showBlob(part(item, "img"), null);
  watcher.unobserve(thumbs.get(item));
  thumbs.get(item).remove();
  thumbs.delete(item);
  inSight.delete(item);
});

on("selection", () => {
  const old = $("strip").querySelector('[aria-current="true"]');
  if (old) Object.assign(old, { ariaCurrent: null, tabIndex: -1 });
  if (!state.current) return;
  const chosen = Object.assign(part(state.current, ".choose"), { ariaCurrent: "true", tabIndex: 0 });
  if ($("strip").contains(document.activeElement)) chosen.focus({ preventScroll: true });
  chosen.scrollIntoView({ inline: "nearest", block: "nearest" });
});

on("item", draw);
on("settled", refresh);
on("analysed", loadThumbnail);

$("strip").addEventListener("wheel", (event) => ($("strip").scrollLeft += event.deltaY), { passive: true });

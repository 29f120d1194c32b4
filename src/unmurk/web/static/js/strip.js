// The strip of thumbnails. Only those in sight follow a change of look at once.

import { address, request } from "./api.js";
import { $, fromTemplate, showBlob } from "./dom.js";
import { workers } from "./pacing.js";
import { choicesOf, isClip, on, remove, select, state } from "./state.js";
import { baseName, clock } from "./words.js";

const thumbs = new Map();
const inSight = new Set();
const itemOf = new WeakMap();
const part = (item, selector) => thumbs.get(item).querySelector(selector);
const thumbnailAddress = (item) => address(`files/${item.key}/thumbnail`, choicesOf(item));

export async function loadThumbnail(item) {
  const url = (item.thumbnailAddress = thumbnailAddress(item));
  // The large view is where a failure is told.
  const blob = await request(url).then((response) => response.blob(), () => null);
  if (!blob || !thumbs.has(item) || url !== item.thumbnailAddress) return;
  item.thumbnail = blob;
  showBlob(part(item, "img"), blob);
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

on("added", (items) => {
  for (const item of items) {
    const thumb = fromTemplate("thumb");
    thumbs.set(item, thumb);
    itemOf.set(thumb, item);
    part(item, ".name").textContent = baseName(item.name);
    part(item, ".choose").onclick = () => select(item);
    part(item, ".remove").onclick = () => remove(item);
    part(item, ".remove").ariaLabel = `Remove ${item.name}`;
    $("strip").append(thumb);
    watcher.observe(thumb);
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

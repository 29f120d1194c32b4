// Having results made at full size, with progress and cancel, and saving them.

import { address, discard, json } from "./api.js";
import { openCard } from "./cards.js";
import { $ } from "./dom.js";
import { pause } from "./pacing.js";
import { choicesOf, isClip, on, ready, state } from "./state.js";
import { isArriving } from "./uploads.js";
import { baseName, capitalised, clock, counted } from "./words.js";

const POLL_MS = 200;
const LINGER_MS = 8000;
const running = new Set();

function timeLeft(done, elapsed) {
  return done > 0.02 && elapsed > 3 ? `, ${clock((elapsed * (1 - done)) / done)} left` : "";
}

async function start(items) {
  const files = Object.fromEntries(items.map((item) => [item.key, choicesOf(item)]));
  const body = JSON.stringify({ files, format: $("format").value || null, strip_location: $("strip-location").checked });
  const { key } = await json(address("exports"), { method: "POST", headers: { "Content-Type": "application/json" }, body });
  return `exports/${key}`;
}

async function download(items) {
  const doing = items.length > 1 ? `Enhancing ${counted(items.length, "file")}` : `${isClip(items[0]) ? "Rendering" : "Enhancing"} ${baseName(items[0].name)}`;
  let path;
  const card = openCard(`${doing}…`, () => path && discard(path));
  const isOpen = () => card.root.isConnected;
  card.button.textContent = "Cancel";
  card.progress.hidden = false;
  running.add(card);
  try {
    while (isOpen() && items.some((item) => isArriving(item) && state.items.includes(item))) await pause(POLL_MS);
    if (!isOpen()) return;
    const kept = items.filter((item) => state.items.includes(item));
    const unread = kept.filter((item) => item.error).map((item) => `${item.name}: ${item.error}`);
    path = await start(kept.filter((item) => item.facts));
    if (!isOpen()) return void discard(path);
    const began = performance.now();
    let job;
    while (!(job = await json(address(path))).finished) {
      card.progress.value = job.done;
      card.title.ariaLive = "off";
      card.title.textContent = `${doing}: ${Math.floor(100 * job.done)}%${timeLeft(job.done, (performance.now() - began) / 1000)}`;
      await pause(POLL_MS);
      if (!isOpen()) return;
    }
    if (isOpen()) finish(card, job, path, [...unread, ...job.failures].map((line) => `Left out: ${line}`), items);
  } catch (error) {
    card.title.textContent = capitalised(error.message);
  } finally {
    card.button.textContent = "Close";
    card.progress.hidden = true;
    running.delete(card);
  }
}

function finish(card, job, path, failures, items) {
  card.title.ariaLive = null;
  card.title.textContent = job.ready ? `${job.name} is ready` : "Nothing could be made";
  card.addLines([...failures, ...job.notes]);
  if (!job.ready) return;
  Object.assign(card.link, { href: address(`${path}/file`), download: "", hidden: false }).click();
  // Long work stays on offer, in case the browser's own dialog was dismissed.
  if (items.length === 1 && !isClip(items[0]) && !job.notes.length) setTimeout(card.close, LINGER_MS);
}

function draw() {
  const usable = state.items.filter((item) => !item.error).length;
  $("download").disabled = !ready();
  $("download-label").textContent = isClip(state.current) ? "Render clip" : "Download";
  $("count").textContent = usable;
  $("download-all").hidden = usable < 2;
}

$("download").onclick = () => download([state.current]);
$("download-all").onclick = () => download([...state.items]);
on("added removed selection item", draw);
addEventListener("beforeunload", (event) => running.size && event.preventDefault());
addEventListener("pagehide", () => running.forEach((card) => card.close()));

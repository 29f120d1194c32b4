// The list of downloads: having results made at full size, with progress and cancel, and saving them.

import { Interrupted, address, discard, json } from "./api.js";
import { $, element, fromTemplate, onSingleClick, saveAs } from "./dom.js";
import { emit, on } from "./events.js";
import { pause } from "./pacing.js";
import { choicesOf, isArriving, isClip, ready, state } from "./state.js";
import { baseName, capitalised, clock, counted } from "./words.js";

const POLL_MS = 250;
const LINGER_MS = 8000;

// A job has a title; `files`, the choices by each upload's key; the `output` settings; and its `path` on the server.
const isListed = (job) => state.jobs.includes(job);
const part = (job, selector) => job.row.querySelector(selector);
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const outputFor = ({ onlyClips }) => (onlyClips ? { ...state.output, format: null } : state.output);

function close(job) {
  if (!isListed(job)) return;
  state.jobs = state.jobs.filter((other) => other !== job);
  job.row.remove();
  if (job.path) discard(job.path);
  emit("jobs");
}

function list(job) {
  job.row = fromTemplate("job");
  part(job, "bdi").textContent = job.title;
  onSingleClick(part(job, ".again"), () => saveAgain(job).catch((error) => fail(job, error)));
  onSingleClick(part(job, ".end"), () => close(job));
  state.jobs.push(job);
  $("jobs").append(job.row);
  emit("jobs");
  return job;
}

function end(job, status, lines) {
  job.ended = true;
  job.row.classList.add("ended");
  part(job, ".status").textContent = status;
  part(job, ".end").textContent = "Clear";
  part(job, "ul").replaceChildren(...lines.map((line) => element("li", { textContent: capitalised(line) })));
  emit("jobs");
}

function fail(job, error) {
  job.saved = false;
  if (!(error instanceof Interrupted)) end(job, "Failed", [error.message]);
}

function showProgress(job, { started, done }) {
  if (started) job.began ??= Date.now();
  const elapsed = (Date.now() - job.began) / 1000;
  const left = done > 0.02 && elapsed > 3 ? `, ${clock((elapsed * (1 - done)) / done)} left` : "";
  part(job, "progress").value = done;
  part(job, ".status").textContent = started ? `${Math.floor(100 * done)}%${left}` : "Waiting";
}

async function follow(job) {
  let work;
  while (isListed(job) && !(work = await json(address(job.path))).finished) {
    showProgress(job, work);
    await pause(POLL_MS);
  }
  if (!isListed(job)) return;
  const failures = [...job.unread, ...work.failures].map((line) => (work.ready ? `Left out: ${line}` : line));
  if (work.ready && !job.saved) saveAs(address(`${job.path}/file`));
  job.saved = work.ready;
  part(job, ".again").hidden = !work.ready;
  end(job, work.ready ? "Done" : "Failed", [...failures, ...work.notes]);
  // Long work stays on offer, in case the browser's own dialog was dismissed.
  if (job.isQuick && work.ready && !work.notes.length) setTimeout(close, LINGER_MS, job);
}

async function start(job) {
  job.output = outputFor(job);
  const body = JSON.stringify({ files: job.files, ...job.output });
  const { key } = await json(address("exports"), { method: "POST", headers: { "Content-Type": "application/json" }, body });
  job.path = `exports/${key}`;
  if (!isListed(job)) return void discard(job.path);
  emit("jobs");
  await follow(job);
}

/** The same files and choices, under the settings for downloads as they are now. */
function startOver(old) {
  const { title, files, unread, onlyClips, isQuick } = old;
  close(old);
  const job = list({ title, files, unread, onlyClips, isQuick });
  start(job).catch((error) => fail(job, error));
}

async function saveAgain(job) {
  if (!job.saved || !same(job.output, outputFor(job))) return startOver(job);
  await json(address(job.path)); // A link to a server that has gone would fail without a word.
  saveAs(address(`${job.path}/file`));
}

async function download(wanted) {
  const title = wanted.length > 1 ? counted(wanted.length, "file") : baseName(wanted[0].name);
  if (state.jobs.some((other) => other.title === title && !other.files && !other.ended)) return;
  const job = list({ title });
  try {
    while (isListed(job) && wanted.some((item) => isArriving(item) && state.items.includes(item))) await pause(POLL_MS);
    if (!isListed(job)) return;
    const kept = wanted.filter((item) => state.items.includes(item));
    const items = kept.filter((item) => item.facts);
    if (!items.length) throw new Error("none of them can be read");
    job.files = Object.fromEntries(items.map((item) => [item.key, choicesOf(item)]));
    job.unread = kept.filter((item) => item.error).map((item) => `${item.name}: ${item.error}`);
    job.onlyClips = items.every(isClip);
    job.isQuick = wanted.length === 1 && !job.onlyClips;
    const earlier = state.jobs.find((other) => other !== job && same(other.files, job.files) && same(other.output, outputFor(job)));
    if (!earlier) return await start(job);
    close(job);
    earlier.row.scrollIntoView({ block: "nearest" });
    if (earlier.ended) await saveAgain(earlier);
  } catch (error) {
    fail(job, error);
  }
}

/** Go on with a job from before the page was reloaded. */
export function resume(job) {
  job.ended = false;
  follow(list(job)).catch((error) => fail(job, error));
}

function setOutput() {
  state.output = { format: $("format").value || null, strip_location: $("strip-location").checked };
  emit("output");
  // Nothing that arrives after the box is ticked has a position.
  const wouldTell = (job) => !job.ended && job.output && state.output.strip_location && !job.output.strip_location;
  state.jobs.filter(wouldTell).forEach(startOver);
}

function drawButtons() {
  const usable = state.items.filter((item) => !item.error).length;
  $("download").disabled = !ready();
  $("download-label").textContent = isClip(state.current) ? "Render" : "Download";
  $("count").textContent = usable;
  $("download-all").hidden = usable < 2;
}

function drawOutput() {
  $("format").value = state.output.format ?? "";
  $("strip-location").checked = state.output.strip_location;
}

function drawList() {
  $("tray").hidden = !state.jobs.length;
  $("clear-jobs").hidden = state.jobs.filter((job) => job.ended).length < 2;
}

onSingleClick($("download"), () => download([state.current]));
onSingleClick($("download-all"), () => download([...state.items]));
$("clear-jobs").onclick = () => state.jobs.filter((job) => job.ended).forEach(close);
$("format").onchange = $("strip-location").onchange = setOutput;
on("added removed selection item", drawButtons);
on("output", drawOutput);
on("jobs", drawList);
on("restarted", () => state.jobs.forEach(close));
drawOutput();

// Keeping the two pictures of the large view up to date: small while a slider moves, and sharp once it rests.

import { about, address, request } from "./api.js";
import { $, showBlob } from "./dom.js";
import { latestOnly } from "./pacing.js";
import { choicesOf, emit, on, ready, secondsOf, state } from "./state.js";
import { sideOnScreen } from "./viewer.js";
import { capitalised, methodTitle } from "./words.js";

// Few sizes, so that resizing the window mostly finds one that the server has ready.
const SIDES = [800, 1280, 1920, 2880, about.maxSide];
const QUICK_SIDE = 1280;
const REST_MS = 200;

let shown = {};
let moving = false;
let restTimer;

function tell(text, busy = false) {
  if ($("notice").textContent !== text) $("notice").textContent = text;
  $("notice").classList.toggle("busy", busy);
}

async function fetchPicture(url) {
  const response = await request(url);
  return response.status === 202 ? null : { blob: await response.blob(), heldBack: response.headers.get("Unmurk-Held-Back") === "1" };
}

const update = latestOnly(async () => {
  const item = ready();
  if (!item || state.view !== "split") return;
  const { method } = choicesOf(item);
  const sharp = SIDES.find((side) => side >= sideOnScreen()) ?? about.maxSide;
  const frame = { seconds: secondsOf(item), side: moving ? Math.min(sharp, QUICK_SIDE) : sharp };
  const after = address(`files/${item.key}/preview`, { ...frame, ...choicesOf(item) });
  const before = address(`files/${item.key}/original`, frame);
  if (after === shown.after) return;
  const newFrame = shown.seconds !== frame.seconds;
  const stillShown = () => item === state.current && state.view === "split";
  $("viewport").ariaBusy = true;
  try {
    const needsOriginal = newFrame || shown.side < frame.side;
    const [original, result] = await Promise.all([needsOriginal && fetchPicture(before), fetchPicture(after)]);
    if (!stillShown()) return;
    if (original) Object.assign(shown, frame, { original: original.blob });
    const enhanced = result?.blob ?? ((newFrame || shown.after) && shown.original);
    shown.after = result && after;
    await Promise.all([original && showBlob($("before"), original.blob), enhanced && showBlob($("after"), enhanced)]);
    if (!stillShown()) return;
    if (result) {
      tell(result.heldBack ? `This does not look underwater, so ${methodTitle(method)} changes it little or not at all.` : "");
      if (shown.method !== method) emit("analysed", item);
      shown.method = method;
      $("viewport").ariaBusy = moving;
    } else {
      tell(`${methodTitle(method)} is working on it…`, true);
      update();
    }
  } catch (error) {
    if (!stillShown()) return;
    // The last result would pass for this one.
    shown.after = null;
    showBlob($("after"), shown.original);
    tell(capitalised(error.message));
    $("viewport").ariaBusy = false;
  }
});

function updateQuickly() {
  moving = true;
  clearTimeout(restTimer);
  restTimer = setTimeout(() => {
    moving = false;
    $("viewport").ariaBusy = false;
    update();
  }, REST_MS);
  update();
}

function startAfresh() {
  const item = state.current;
  shown = {};
  for (const image of [$("before"), $("after")]) showBlob(image, item?.thumbnail);
  $("viewport").ariaBusy = true;
  if (item && !item.facts && !item.error) tell("Opening…", true);
  else tell("");
  updateQuickly();
}

on("selection view", startAfresh);
on("item", (item) => item === state.current && startAfresh());
on("choices frame", updateQuickly);
on("resized", () => !moving && update());

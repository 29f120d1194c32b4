// Keeping the two pictures of the large view up to date: small while a slider moves, and sharp once it rests.

import { Interrupted, about, address, request } from "./api.js";
import { $, showBlob } from "./dom.js";
import { emit, on } from "./events.js";
import { latestOnly } from "./pacing.js";
import { choicesOf, choose, isArriving, ready, secondsOf, state } from "./state.js";
import { sideOnScreen } from "./viewer.js";
import { capitalised, methodTitle } from "./words.js";

// Few sizes, so that resizing the window mostly finds one that the server has ready.
const SIDES = [800, 1280, 1920, 2880, about.maxSide];
const QUICK_SIDE = 1280;
const THUMBNAIL_SIDE = 256;
const REST_MS = 200;

let shown = {};
let moving = false;
let restTimer;

function tell(text, { busy = false, offer = "" } = {}) {
  if ($("notice-text").textContent !== text) $("notice-text").textContent = text;
  $("notice-text").classList.toggle("busy", busy);
  $("notice").hidden = !text;
  Object.assign($("overrule"), { textContent: offer, hidden: !offer });
}

function tellOfDoubt(doubted, { always }) {
  if (!doubted) tell("");
  else if (always) tell("Corrected, though it does not look underwater.", { offer: "Leave it alone" });
  else tell("This does not look underwater, so it is changed little or not at all.", { offer: "Correct it anyway" });
}

async function fetchPicture(url) {
  const response = await request(url);
  return response.status === 202 ? null : { blob: await response.blob(), findings: JSON.parse(response.headers.get("Unmurk-Findings")) };
}

const update = latestOnly(async () => {
  const item = ready();
  if (!item) return;
  const choices = choicesOf(item);
  const sharp = state.view === "split" ? (SIDES.find((side) => side >= sideOnScreen()) ?? about.maxSide) : SIDES[0];
  const frame = { seconds: secondsOf(item), side: moving ? Math.min(sharp, QUICK_SIDE) : sharp };
  const after = address(`files/${item.key}/preview`, { ...frame, ...choices, clipping: state.clipping });
  const before = address(`files/${item.key}/original`, frame);
  if (after === shown.after) return void ($("viewport").ariaBusy = moving);
  const newFrame = shown.seconds !== frame.seconds;
  const begun = shown;
  const stillShown = () => shown === begun;
  $("viewport").ariaBusy = true;
  try {
    const needsOriginal = newFrame || shown.side < frame.side;
    const [original, result] = await Promise.all([needsOriginal && fetchPicture(before), fetchPicture(after)]);
    if (!stillShown()) return;
    if (original) Object.assign(shown, frame, { original: original.blob });
    const enhanced = result?.blob ?? ((newFrame || shown.after) && shown.original);
    shown.after = result && after;
    emit("findings", result?.findings);
    await Promise.all([original && showBlob($("before"), original.blob), enhanced && showBlob($("after"), enhanced)]);
    if (!stillShown()) return;
    if (result) {
      tellOfDoubt(result.findings.doubted, choices);
      if (shown.method !== choices.method) emit("analysed", item);
      shown.method = choices.method;
    } else {
      tell(`${methodTitle(choices.method)} is working on it…`, { busy: true });
    }
    update();
  } catch (error) {
    if (!stillShown() || error instanceof Interrupted) return;
    // The last result would pass for this one.
    shown.after = null;
    showBlob($("after"), shown.original);
    emit("findings", null);
    tell(capitalised(error.message));
    $("viewport").ariaBusy = false;
  }
});

function updateQuickly() {
  moving = true;
  $("viewport").ariaBusy = true;
  clearTimeout(restTimer);
  restTimer = setTimeout(() => {
    moving = false;
    update();
  }, REST_MS);
  update();
}

/** The server has this at hand, while it may have to decode the file again for anything larger. */
const showSmallOriginal = latestOnly(async () => {
  const [item, begun] = [ready(), shown];
  if (!item || item.frame) return;
  const small = await fetchPicture(address(`files/${item.key}/original`, { side: THUMBNAIL_SIDE })).catch(() => null);
  if (small && shown === begun && !shown.original) showBlob($("before"), small.blob);
});

function startAfresh() {
  const item = state.current;
  shown = {};
  showBlob($("before"), null);
  showBlob($("after"), item?.thumbnail);
  emit("findings", null);
  tell(item && isArriving(item) ? "Opening…" : "", { busy: true });
  showSmallOriginal();
  updateQuickly();
}

$("overrule").onclick = () => choose({ always: !choicesOf(state.current).always });
on("selection", startAfresh);
on("item", (item) => item === state.current && startAfresh());
on("choices frame clipping view", updateQuickly);
on("resized", () => !moving && update());

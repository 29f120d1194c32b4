// One look for all pictures: locking, copying, saving and loading it.

import { address, json, patiently, request } from "./api.js";
import { $, onSingleClick, saveAs } from "./dom.js";
import { on } from "./events.js";
import { complain, hush, say } from "./messages.js";
import { DEFAULTS, choicesOf, ready, secondsOf, setView, settle, state } from "./state.js";
import { baseName, methodTitle } from "./words.js";

const BLINK_MS = 400;
const SAVING_MS = 60_000;

function setLocked(locked) {
  state.locked = locked;
  if (state.view !== "split") setView("split");
  settle();
}

/** Give every picture the look in a file's `text`, under these choices. */
export async function lockTo(text, note, choices = DEFAULTS, name = "look.json") {
  const { key } = await json(address("looks", { name }), { method: "POST", body: text });
  setLocked({ note, text: await new Blob([text]).text(), choices: { ...choices, look: key } });
}

async function lock() {
  const item = state.current;
  const choices = choicesOf(item);
  const timer = setTimeout(say, BLINK_MS, `Waiting for ${methodTitle(choices.method)}…`);
  try {
    const text = await (await patiently(address(`files/${item.key}/look`, { ...choices, seconds: secondsOf(item) }))).text();
    await lockTo(text, `Every picture gets the overall colour correction of ${baseName(item.name)}.`, choices);
  } finally {
    clearTimeout(timer);
    hush();
  }
}

const toggleLock = async () => (state.locked ? setLocked(null) : lock());

/** It locks first, so that what is saved is what is on show. */
async function save(kind) {
  if (!state.locked) {
    await lock();
    say("The look is now locked, so that you see what was saved.", { Unlock: () => setLocked(null) });
  }
  const url = URL.createObjectURL(await (await request(address(`look.${kind}`, state.locked.choices))).blob());
  saveAs(url, `look.${kind}`);
  setTimeout(() => URL.revokeObjectURL(url), SAVING_MS);
}

export async function loadLook(file) {
  await lockTo(file, `Every picture gets the look in ${file.name}.`, DEFAULTS, file.name);
  say(state.locked.note);
}

/** A grey point, and overruling the method's doubt, belong to one picture, so they are not copied. */
function copyToAll() {
  const { grey, always, ...shared } = state.current.choices;
  state.usual = { ...state.usual, ...shared };
  for (const item of state.items) item.choices = { ...item.choices, ...shared };
  settle();
  say("Every picture now has this method and these sliders.");
}

function draw() {
  $("lock").ariaPressed = $("copy").disabled = Boolean(state.locked);
  $("lock-label").textContent = state.locked ? "Unlock the look" : "Use this look for all";
  $("lock-note").textContent = state.locked
    ? `${state.locked.note} The sliders move them all.`
    : "Both lock one correction, so that colours match from picture to picture.";
}

onSingleClick($("lock"), () => ready() && toggleLock().catch(complain));
$("copy").onclick = copyToAll;
for (const kind of ["json", "cube"]) onSingleClick($(`save-${kind}`), () => ready() && save(kind).catch(complain));
on("choices selection", draw);

// One look for all pictures: locking, copying, saving and loading it.

import { address, json, patiently } from "./api.js";
import { complain, openCard, say } from "./cards.js";
import { $, element } from "./dom.js";
import { NEUTRAL, choicesOf, emit, on, secondsOf, setView, state } from "./state.js";
import { baseName, methodTitle } from "./words.js";

const BLINK_MS = 400;

/** The choices on show, with the key of one correction in place of the method. */
async function fixedChoices() {
  const item = state.current;
  const choices = { ...choicesOf(item) };
  let card;
  const timer = setTimeout(() => (card = openCard(`Waiting for ${methodTitle(choices.method)}…`)), BLINK_MS);
  try {
    const url = address(`files/${item.key}/look`, { ...choices, seconds: secondsOf(item) });
    const { key } = await (await patiently(url, { method: "POST" })).json();
    return { ...choices, look: key };
  } finally {
    clearTimeout(timer);
    card?.close();
  }
}

function setLocked(locked) {
  state.locked = locked;
  if (state.view !== "split") setView("split");
  emit("choices");
  emit("settled");
}

const lock = async () => setLocked({ source: baseName(state.current.name), choices: await fixedChoices() });

const toggleLock = async () => (state.locked ? setLocked(null) : lock());

/** It locks first, so that what is saved is what is on show. */
async function save(kind) {
  if (!state.locked) await lock();
  element("a", { href: address(`look.${kind}`, state.locked.choices), download: "" }).click();
}

export async function loadLook(file) {
  try {
    const { key } = await json(address("looks", { name: file.name }), { method: "POST", body: file });
    setLocked({ source: file.name, choices: { ...NEUTRAL, look: key } });
    say(`Every picture now gets the look in ${file.name}.`);
  } catch (error) {
    complain(error);
  }
}

/** A grey point is a colour of one picture, so it is not copied. */
function copyToAll() {
  const { grey, ...shared } = state.current.choices;
  for (const choices of [state.usual, ...state.items.map((item) => item.choices)]) Object.assign(choices, shared);
  emit("settled");
  say("Every picture now has this method and these sliders.");
}

function draw() {
  $("lock").ariaPressed = $("copy").disabled = Boolean(state.locked);
  $("lock-label").textContent = state.locked ? "Unlock the look" : "Use this look for all";
  $("lock-note").textContent = state.locked
    ? `Every picture gets the overall colour correction of ${state.locked.source}. The sliders move them all.`
    : "Locks this one correction, so that colours match from picture to picture.";
}

$("lock").onclick = () => toggleLock().catch(complain);
$("copy").onclick = copyToAll;
for (const kind of ["json", "cube"]) $(`save-${kind}`).onclick = () => save(kind).catch(complain);
on("choices selection", draw);
on("removed", () => !state.items.length && setLocked(null));

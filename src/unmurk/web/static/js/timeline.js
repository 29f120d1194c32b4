// Scrubbing through a clip.

import { $, fillTrack } from "./dom.js";
import { emit, on } from "./events.js";
import { isClip, secondsOf, state } from "./state.js";
import { clock } from "./words.js";

function draw() {
  const item = state.current;
  $("timeline").hidden = !isClip(item);
  if (!isClip(item)) return;
  const { seconds, rate } = item.facts;
  $("frame").max = Math.max(0, Math.round(seconds * rate) - 1);
  $("frame").value = item.frame ?? 0;
  $("time").textContent = $("frame").ariaValueText = clock(secondsOf(item), 2);
  $("length").textContent = clock(seconds, 2);
  fillTrack($("frame"));
}

$("frame").oninput = () => {
  state.current.frame = $("frame").valueAsNumber;
  emit("frame");
};
on("selection item frame", draw);

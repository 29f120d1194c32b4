// The histogram of the picture on show, with a mark at each end that lights when detail is lost there.

import { $ } from "./dom.js";
import { emit, on } from "./events.js";
import { state } from "./state.js";

const NOTICEABLE = 0.001;
const ENDS = { crushed: "black", blown: "too bright to hold detail" };

function draw(findings) {
  const counts = findings?.counts ?? [[], [], []];
  // A spike at either end would flatten the rest.
  const tallest = Math.max(1, ...counts.flatMap((channel) => channel.slice(1, -1)));
  counts.forEach((channel, index) => {
    const points = channel.map((count, bin) => `${(100 * bin) / (channel.length - 1)},${100 - Math.min(100, 92 * (count / tallest) ** 0.7)}`);
    $("curves").children[index].setAttribute("points", `0,100 ${points.join(" ")} 100,100`);
  });
  for (const [end, meaning] of Object.entries(ENDS)) {
    const share = findings?.[end] ?? 0;
    const percent = `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
    $(end).classList.toggle("lit", share >= NOTICEABLE);
    $(end).textContent = share >= NOTICEABLE ? percent : "";
    $(end).title = $(end).ariaLabel = `${percent} of the picture is ${meaning}. Show or hide where (J)`;
  }
}

function toggleMarks() {
  state.clipping = !state.clipping;
  for (const end of Object.keys(ENDS)) $(end).ariaPressed = state.clipping;
  emit("clipping");
}

for (const end of Object.keys(ENDS)) $(end).onclick = toggleMarks;
on("findings", draw);

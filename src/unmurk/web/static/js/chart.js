// Calibrating on a colour chart: found unaided, or else between four corners that the user points at.

import { Interrupted, address, request } from "./api.js";
import { $, onSingleClick } from "./dom.js";
import { lockTo } from "./looks.js";
import { complain, withdraw } from "./messages.js";
import { askForPlaces } from "./picker.js";
import { ready, secondsOf, state } from "./state.js";
import { baseName, capitalised } from "./words.js";

const HINTS = [
  "No ColorChecker was found. If there is one, point at the middle of each of its four corner patches.",
  "Three more corner patches, in any order.",
  "Two more corner patches.",
  "The last corner patch.",
];

async function fit(item, places) {
  const query = address(`files/${item.key}/chart`, { seconds: secondsOf(item) });
  const body = JSON.stringify(places?.map(({ x, y }) => [x, y]) ?? null);
  $("calibrate").classList.add("busy");
  try {
    return await request(query, { method: "POST", headers: { "Content-Type": "application/json" }, body });
  } finally {
    $("calibrate").classList.remove("busy");
  }
}

async function calibrate(item) {
  withdraw("failure");
  let response = await fit(item).catch((error) => (error instanceof Interrupted ? Promise.reject(error) : null));
  if (!response) {
    const places = item === state.current && (await askForPlaces($("calibrate"), HINTS));
    if (!places) return;
    response = await fit(item, places);
  }
  const { errors: [before, after, leftOut], remarks } = JSON.parse(response.headers.get("Unmurk-Findings"));
  const lines = [
    `every picture gets the look fitted to the chart in ${baseName(item.name)}`,
    `its colour error (CIEDE2000) falls from ${before.toFixed(1)} to ${after.toFixed(1)}`,
    ...(leftOut === null ? [] : [`on patches that the fit did not see, it is ${leftOut.toFixed(1)}`]),
    ...remarks,
  ];
  await lockTo(await response.text(), lines.map((line) => `${capitalised(line)}.`).join(" "));
}

onSingleClick($("calibrate"), () => ready() && !$("calibrate").matches(".busy") && calibrate(ready()).catch(complain));

// What the page says: one passing line, and bars above the picture that stay until they are dealt with.

import { Interrupted } from "./api.js";
import { $, element, fromTemplate } from "./dom.js";
import { on } from "./events.js";
import { capitalised } from "./words.js";

const GLANCE_MS = 6000;
const bars = new Map();
let glance;

/** `actions` holds each button's function by its label. */
const buttons = (actions) => Object.entries(actions).map(([textContent, onclick]) => element("button", { textContent, onclick }));

export const hush = () => $("toast").replaceChildren();

export function say(text, actions = {}) {
  $("toast").replaceChildren(element("span", { textContent: text }), ...buttons(actions));
  clearTimeout(glance);
  glance = setTimeout(hush, GLANCE_MS);
}

export function withdraw(topic) {
  bars.get(topic)?.remove();
  bars.delete(topic);
}

/** It takes the place of the last bar on the same topic. */
export function post(topic, text, { names = [], actions = { Close: () => withdraw(topic) } } = {}) {
  const bar = Object.assign(fromTemplate("bar"), { id: `${topic}-bar` });
  bar.querySelector("p").textContent = text;
  bar.querySelector("bdi").textContent = names.join(", ");
  bar.querySelector(".row").append(...buttons(actions));
  withdraw(topic);
  bars.set(topic, bar);
  $("bars").append(bar);
}

export function complain(error) {
  if (!(error instanceof Interrupted)) post("failure", `${capitalised(error.message)}.`);
}

// The line may offer to undo what is no longer the last step.
on("history", hush);
on("down restarted", () => [...bars.keys()].forEach(withdraw));

// Cards in the corner, for messages and for work in progress.

import { $, element, fromTemplate } from "./dom.js";
import { capitalised } from "./words.js";

const GLANCE_MS = 5000;

export function openCard(text, onClose = () => {}) {
  const root = fromTemplate("card");
  const [title, link, button, progress, list] = root.children;
  const close = () => {
    if (!root.isConnected) return;
    root.remove();
    onClose();
  };
  title.textContent = text;
  button.onclick = close;
  $("cards").append(root);
  const addLines = (lines) => list.append(...lines.map((textContent) => element("li", { textContent })));
  return { root, title, link, button, progress, addLines, close };
}

export function say(text) {
  setTimeout(openCard(text).close, GLANCE_MS);
}

export function complain(error) {
  openCard(capitalised(error.message));
}

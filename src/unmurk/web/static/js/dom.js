// Finding and making elements. Text is only ever set through textContent.

export const $ = (id) => document.getElementById(id);

export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

export const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** Show a blob in an image, and free the one that it showed. Resolves when the new one is decoded. */
export async function showBlob(image, blob) {
  const old = image.getAttribute("src");
  if (blob) image.src = URL.createObjectURL(blob);
  else image.removeAttribute("src");
  if (old) URL.revokeObjectURL(old);
  if (blob) await image.decode().catch(() => {}); // A newer blob may have taken its place.
}

export function place(target, { left, top, width, height }) {
  Object.assign(target.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px` });
}

/** Colour a slider's track from `origin` to its handle. */
export function fillTrack(slider, origin = slider.min) {
  const shares = [origin, slider.value].map((value) => (100 * (value - slider.min)) / (slider.max - slider.min || 1));
  slider.style.setProperty("--from", `${Math.min(...shares)}%`);
  slider.style.setProperty("--to", `${Math.max(...shares)}%`);
}

/** The second click of a double click does nothing. */
export const onSingleClick = (button, act) => (button.onclick = (event) => event.detail < 2 && act(event));

export const saveAs = (href, download = "") => element("a", { href, download }).click();

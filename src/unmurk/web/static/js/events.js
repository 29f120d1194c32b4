// The events that announce each change.
//
//   added, removed      with the items, or the item
//   item                with an item that has been read, or has failed
//   analysed            with an item that its method has now seen
//   choices             a look has changed; `settled` follows once the slider is let go
//   findings            with what the server found in the preview on show, or null
//   down, up, restarted the server has stopped answering, answers again, or is another one
//   selection, frame, view, resized, clipping, output, jobs, missing, history

const events = new EventTarget();

export const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export function on(names, listener) {
  for (const name of names.split(" ")) events.addEventListener(name, (event) => listener(event.detail));
}

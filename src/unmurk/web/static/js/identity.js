// Knowing a file again, without its path on the disk, which a browser does not tell.

const MARKED_BYTES = 1 << 16;

/** A digest of the file's middle. Two cameras' frames can share a name, a size and a time. Null if it cannot be read. */
export async function markOf(file) {
  const start = Math.max(0, Math.floor((file.size - MARKED_BYTES) / 2));
  const bytes = await file.slice(start, start + MARKED_BYTES).arrayBuffer().catch(() => null);
  return bytes && new BigUint64Array(await crypto.subtle.digest("SHA-256", bytes))[0].toString(36);
}

const endsWith = (path, other) => `/${path}`.endsWith(`/${other}`);

/** A file comes under a longer name when it comes with its folder. */
export const isTwin = (a, b) =>
  a.size === b.size &&
  a.modified === b.modified &&
  (endsWith(a.name, b.name) || endsWith(b.name, a.name)) &&
  (!a.mark || !b.mark || a.mark === b.mark);

export async function findTwin(item, others) {
  const alike = others.filter((other) => isTwin(item, other));
  if (!alike.length) return undefined;
  for (const each of [item, ...alike]) each.mark ??= each.file && (await markOf(each.file));
  return alike.find((other) => isTwin(item, other));
}

// Talking to the server, and waiting for it while it is away.

import { emit } from "./events.js";
import { pause } from "./pacing.js";

const RETRY_MS = 700;

/** A request that no longer matters. Whatever ended it has told the user already. */
export class Interrupted extends Error {}

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return `/api/${path}?${new URLSearchParams(given)}`;
}

const askAbout = () => fetch(address("about")).then((response) => response.json()).catch(() => null);

export const about = await askAbout();

async function probe() {
  let now = await askAbout();
  const wasAway = !now;
  if (wasAway) emit("down");
  while (!now) now = await pause(RETRY_MS).then(askAbout);
  if (wasAway) emit("up");
  if (now.run !== about.run) {
    about.run = now.run;
    emit("restarted");
  }
  return wasAway;
}

let probing;

/** Resolves once the server answers, with whether it was away. */
export const checkServer = () => (probing ??= probe().finally(() => (probing = null)));

let retired = false;

/** From now on this tab asks nothing. */
export const retire = () => (retired = true);

/** Throws an Error whose message is the cause. Status 202 means that a slow method is at work. */
export async function request(url, options) {
  const { run } = about;
  const response = retired ? null : await fetch(url, options).catch(() => null);
  if (retired) return new Promise(() => {});
  const mayBeAway = !options?.signal?.aborted && (!response || response.status === 404 || response.status >= 500);
  const wasAway = mayBeAway && (await checkServer());
  if (options?.signal?.aborted || run !== about.run) throw new Interrupted();
  if (wasAway) return request(url, options);
  if (!response) throw new Error("it did not reach unmurk; try again");
  if (response.ok) return response;
  if (response.status === 413) throw new Error("it is too large");
  throw new Error((await response.json()).error);
}

export const json = async (url, options) => (await request(url, options)).json();

/** Ask until a slow method is done. Gives null once `stillWanted` says no. */
export async function patiently(url, stillWanted = () => true) {
  while (stillWanted()) {
    const response = await request(url);
    if (response.status !== 202) return response;
  }
  return null;
}

export const discard = (path) => fetch(address(path), { method: "DELETE" }).catch(() => {});

// Talking to the server.

export function address(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null && value !== undefined);
  return `/api/${path}?${new URLSearchParams(given)}`;
}

/** Throws an Error whose message is the cause. Status 202 means that a slow method is at work. */
export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("unmurk does not answer; is it still running?");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const json = async (url, options) => (await request(url, options)).json();

/** Ask until a slow method is done. Gives null once `stillWanted` says no. */
export async function patiently(url, options, stillWanted = () => true) {
  while (stillWanted()) {
    const response = await request(url, options);
    if (response.status !== 202) return response;
  }
  return null;
}

export const discard = (path) => fetch(address(path), { method: "DELETE", keepalive: true }).catch(() => {});

export const about = await json(address("about"));

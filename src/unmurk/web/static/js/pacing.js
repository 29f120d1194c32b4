// Keeping the number of requests in flight small: a browser has only six connections to a server.

/** Wrap an async function so that calls during a run cause one more run, and no backlog. */
export function latestOnly(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    try {
      while (again) {
        again = false;
        await work();
      }
    } finally {
      running = false;
    }
  };
}

/** Gives a function that sets up to `width` workers going, each on whatever `next()` returns, until that is nothing. */
export function workers(width, next, work) {
  let busy = 0;
  return function wake() {
    for (let task; busy < width && (task = next()); ) {
      busy += 1;
      work(task).finally(() => {
        busy -= 1;
        wake();
      });
    }
  };
}

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

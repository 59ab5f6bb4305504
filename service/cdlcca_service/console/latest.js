// Lets only the newest question fill a part of the page, however late or out of order the answers come.

const GRACE_MS = 200; // a quicker answer replaces the old content with no flicker between

/**
 * Returns `load(ask, { done, failed, delay })`, which cancels the load before it. `ask` gets the signal that
 * says so. Content that has been out of date for longer than a blink gives way to `placeholder()`.
 */
export function latestOnly(region, placeholder, lifetime) {
  let current = null;
  let blanking = null;

  return async function load(ask, { done, failed, delay = 0 }) {
    current?.abort();
    current = new AbortController();
    const signal = AbortSignal.any([current.signal, lifetime].filter(Boolean));
    region.ariaBusy = "true";
    blanking ??= setTimeout(() => region.replaceChildren(placeholder()), GRACE_MS + delay);

    let show;
    try {
      if (delay) await pause(delay, signal);
      const answer = await ask(signal);
      show = () => done(answer, signal);
    } catch (error) {
      show = () => failed(error);
    }
    if (signal.aborted) return;
    clearTimeout(blanking);
    blanking = null;
    region.ariaBusy = "false";
    show();
  };
}

export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}

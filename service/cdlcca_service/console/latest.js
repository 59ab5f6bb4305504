// Lets only the newest question fill a part of the page, however late or out of order the answers come.

const GRACE_MS = 200; // a quicker answer replaces the old content with no flicker between

/**
 * Returns `load(ask, { done, failed, delay })`, which cancels the load before it. `ask` gets the signal that
 * says so. Content that has been out of date for longer than a blink gives way to `placeholder()`.
 * `load.again()` repeats the last question unseen, and shows the outcome only if it has changed.
 */
export function latestOnly(region, placeholder, lifetime) {
  let current = null;
  let blanking = null;
  let repeat = null; // null while an answer is awaited

  function load(ask, { done, failed, delay = 0 }) {
    current?.abort();
    current = new AbortController();
    const signal = AbortSignal.any([current.signal, lifetime].filter(Boolean));
    region.ariaBusy = "true";
    blanking ??= setTimeout(() => region.replaceChildren(placeholder()), GRACE_MS + delay);
    let shown = null;

    async function attempt(wait = 0) {
      repeat = null;
      let outcome, show;
      try {
        if (wait) await pause(wait, signal);
        const answer = await ask(signal);
        [outcome, show] = [answer, () => done(answer, signal)];
      } catch (error) {
        [outcome, show] = [String(error), () => failed(error)];
      }
      if (signal.aborted) return;
      clearTimeout(blanking);
      [blanking, repeat] = [null, attempt];
      region.ariaBusy = "false";
      const before = shown;
      shown = JSON.stringify([outcome]);
      if (shown !== before) show();
    }

    return attempt(delay);
  }

  load.again = () => repeat?.();
  return load;
}

export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal.throwIfAborted();
}

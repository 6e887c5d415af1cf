/** Many calls can share one signal, and Node warns at ten listeners. So each signal gets one. */
const waiting = new WeakMap<AbortSignal, Set<() => void>>();

function callAll(this: AbortSignal): void {
  for (const listener of waiting.get(this) ?? []) listener();
}

/** Calls `listener` when `signal` aborts, until the function that it gives is called. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  const listeners = waiting.get(signal) ?? new Set();
  waiting.set(signal, listeners.add(listener));
  signal.addEventListener("abort", callAll);
  return () => {
    listeners.delete(listener);
    if (listeners.size === 0) signal.removeEventListener("abort", callAll);
  };
}

/**
 * Gives `work` a controller that aborts after so long, and a promise that then rejects. It must race against that,
 * since what it waits for may ignore the signal.
 */
export function within<T>(
  millis: number,
  work: (late: Promise<never>, aborter: AbortController) => Promise<T>,
): Promise<T> {
  const aborter = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      const error = new Error(`no answer within ${millis} ms`);
      reject(error);
      aborter.abort(error);
    }, millis);
  });
  return work(late, aborter).finally(() => clearTimeout(timer));
}

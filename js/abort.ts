// Many calls can share one signal, and Node warns at ten listeners. So each signal gets one.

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

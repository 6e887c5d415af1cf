// It imports nothing, since the browser runs it too.

/**
 * The median microseconds for one call, over passes that take `millis` in all after as long a warm-up.
 * `pass` gets the calls, parsed anew off the clock, and says whether it accepted all.
 */
export async function time(calls, pass, millis = 1000) {
  const samples = [];
  for (const isWarm of [false, true]) {
    for (const end = performance.now() + millis; performance.now() < end; ) {
      const parsed = calls.map((text) => JSON.parse(text));
      const start = performance.now();
      if (!(await pass(parsed))) throw new Error("a call is not accepted");
      if (isWarm) samples.push(((performance.now() - start) * 1000) / calls.length);
    }
  }
  return samples.sort((a, b) => a - b)[samples.length >> 1];
}

/** A pass that awaits each call in turn. */
export const inTurn = (accepts) => async (calls) => {
  for (const args of calls) if (!(await accepts(args))) return false;
  return true;
};

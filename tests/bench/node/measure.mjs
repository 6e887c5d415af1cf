import { fork } from "node:child_process";

const WARM_UP_ROUNDS = 3;
const ROUNDS = 15;

/** Each contender's nanoseconds per decision in every round. The first one's verdicts bind the others. */
export async function measure(contenders, file, requests) {
  const workers = contenders.map((name) => fork(new URL("worker.mjs", import.meta.url), [name, file]));
  const samples = Object.fromEntries(contenders.map((name) => [name, []]));
  try {
    await Promise.all(workers.map(answer));
    let expected;
    // Contenders take turns, so that a busy moment on the machine falls on all of them.
    for (let round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      for (const [i, name] of contenders.entries()) {
        workers[i].send("round");
        const { nanoseconds, verdicts } = await answer(workers[i]);
        expected ??= verdicts;
        const disputed = requests.find((_, n) => verdicts[n] !== expected[n]);
        if (disputed) throw new Error(`${name} and ${contenders[0]} differ on ${JSON.stringify(disputed)}`);
        if (round >= 0) samples[name].push(nanoseconds);
      }
    }
    return samples;
  } finally {
    for (const worker of workers) worker.kill();
  }
}

function answer(worker) {
  return new Promise((resolve, reject) => {
    const died = (code, signal) => reject(new Error(`a contender exited with ${signal ?? code}`));
    worker.once("exit", died).once("message", (message) => {
      worker.off("exit", died);
      resolve(message);
    });
  });
}

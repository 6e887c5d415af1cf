// Sends calls through a gate to a tool whose side effect is a line in a file.

import { appendFileSync } from "node:fs";

/** The lanes run side by side, and the calls of each in turn. */
export function run(gate, { lanes, effects }) {
  return Promise.all(
    lanes.map(async (lane) => {
      const answers = [];
      for (const planned of lane) answers.push(await call(gate, planned, effects));
      return answers;
    }),
  );
}

async function call(gate, { dfid, callId, tool, args }, effects) {
  const [began, start] = [Date.now(), performance.now()];
  const ran = await gate.flow({ agent: "payer", dfid }).run({ callId, tool, args }, (args, intent) => {
    appendFileSync(effects, `${JSON.stringify({ intent: intent.id, dfid, callId, tool, args })}\n`);
    return intent.id;
  });
  const { code, reason, result = null, replayed, unsettled } = ran;
  const times = { wait: performance.now() - start, began, ended: Date.now() };
  return { code, reason, result, replayed, unsettled: Boolean(unsettled), ...times };
}

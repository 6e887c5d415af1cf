import { type Decision, moduleSha256 } from "dimgate";
import { agent, args, gate } from "./finops.js";

const decision: Decision = await gate.flow({ agent }).run({ tool: "TERMINATE", args, callId: "1" }, () => {});
// @ts-expect-error This would compile if the types had decayed to `any`.
decision.verdict satisfies number;
console.log(await moduleSha256(), decision.code);

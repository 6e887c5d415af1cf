import { ShieldClient } from "dimgate/shield";
import { agent, args, gate } from "./finops.js";

const refusal = await new ShieldClient({ gate, agent }).session("operator").authorize("TERMINATE", args);
// @ts-expect-error This would compile if the types had decayed to `any`.
refusal satisfies number;
console.log(refusal);

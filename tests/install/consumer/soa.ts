import { buildPermissionAwareToolNode, GateBackedPermissionHook } from "dimgate/soa";
import { agent, gate } from "./finops.js";
import { terminate, tools } from "./terminate.js";

const hook = new GateBackedPermissionHook({
  gate,
  agent,
  sessionId: "ses_0123456789abcdef",
  activeMode: "DangerFullAccess",
  registry: [{ name: "TERMINATE", risk_class: "Mutating", default_control: "AutoAllow" }],
});
console.log(await terminate(buildPermissionAwareToolNode({ tools, hook })));

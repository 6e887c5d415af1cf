import { loadPolicy } from "../../../../dist/index.js";

export async function prepare(work) {
  const policy = await loadPolicy(work.policy);
  return (request) => policy.check(request).verdict === "ACCEPT";
}

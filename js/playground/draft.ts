// A flow that is being composed. Its fields hold what was typed, so that a half-written one can be kept.

import { array, type infer as Infer, literal, object, string } from "zod/mini";

const DraftStep = object({
  tool: string(),
  args: string(),
  result: string(),
  confidence: string(),
  after: string(),
  approval: literal(["", "approve", "reject"]),
  approvalAfter: string(),
});
export type DraftStep = Infer<typeof DraftStep>;

export const Draft = object({
  id: string(),
  label: string(),
  agent: string(),
  roles: string(),
  user: string(),
  tenant: string(),
  now: string(),
  input: string(),
  facts: string(),
  steps: array(DraftStep),
});
export type Draft = Infer<typeof Draft>;

export const newId = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

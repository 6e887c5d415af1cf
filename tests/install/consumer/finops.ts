// The gate and the call that the programs in this folder share. Each of them uses one entry point.
import { createGate } from "dimgate";

export const gate = await createGate({ policy: "scenarios/finops/config.yaml" });
export const agent = "finops_autoscaler_v1";
export const args = { resource_id: "i-prod-api-01" };

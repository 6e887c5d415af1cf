#!/usr/bin/env node
// `soa-langgraph-adapter-demo`. Its settings are environment variables.

import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { messageOf } from "../../errors.js";
import { badOption } from "../options.js";
import { activeModeOf, type ToolRegistry } from "../registry.js";
import { startAdapterDemo } from "./start.js";

const setting = (name: string): string | undefined => process.env[name] || undefined;

function registryAt(path: string): ToolRegistry {
  try {
    const file = JSON.parse(readFileSync(path, "utf8"));
    return file.tools ?? file;
  } catch (error) {
    throw badOption(`ADAPTER_TOOL_REGISTRY cannot be read: ${messageOf(error)}`);
  }
}

async function main(): Promise<void> {
  const [port = "7701", registry, module] = ["PORT", "ADAPTER_TOOL_REGISTRY", "ADAPTER_MODULE"].map(setting);
  if (!/^\d+$/.test(port)) throw badOption(`PORT must be a number, and is \`${port}\``);
  const { default: run, memory } = module ? await import(pathToFileURL(module).href) : ({} as never);
  if (module && typeof run !== "function") throw badOption("ADAPTER_MODULE must export a default function");
  const demo = await startAdapterDemo({
    port: Number(port),
    host: setting("HOST"),
    sessionId: setting("ADAPTER_SESSION_ID"),
    sessionBearer: setting("ADAPTER_SESSION_BEARER"),
    activeMode: activeModeOf(setting("ADAPTER_ACTIVE_MODE") ?? "ReadOnly", "ADAPTER_ACTIVE_MODE"),
    demoMode: setting("SOA_ADAPTER_DEMO_MODE") !== "0",
    registry: registry ? registryAt(registry) : undefined,
    memory,
  });
  for (const signal of ["SIGINT", "SIGTERM"])
    process.on(signal, () => demo.close().then(() => process.exit(0)));
  console.log(`[adapter-demo] adapter listening at ${demo.adapterUrl}`);
  console.log(`[adapter-demo] session ${demo.sessionId} in mode ${demo.activeMode}`);
  console.log(`[adapter-demo] card signed by ${demo.publisherKid}`);
  await run?.(demo);
  console.log(`[soa-adapter-demo] backend_url=${demo.backEndUrl}`);
}

main().catch((error: unknown) => {
  console.error(`[adapter-demo] ${messageOf(error)}`);
  process.exit(1);
});

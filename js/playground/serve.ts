#!/usr/bin/env node
// `dimgate-playground`: serves the playground's files to this machine alone.

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import sirv from "sirv";

// A browser keeps edits for one origin, so the port is the same each time.
const PORT = "7711";
const USAGE = `Usage: dimgate-playground [--port N]

Serves the playground on 127.0.0.1. The port is ${PORT} by default, and 0 picks a free one.`;

function fail(error: NodeJS.ErrnoException): never {
  const help = error.code === "EADDRINUSE" ? "Choose another with --port." : USAGE;
  console.error(`dimgate-playground: ${error.message}\n${help}`);
  process.exit(2);
}

function serve(port: string): void {
  if (!/^\d+$/.test(port) || Number(port) > 65535) throw new Error(`\`${port}\` is not a port`);
  const files = sirv(fileURLToPath(new URL("playground", import.meta.url)), {
    // Files are looked up for each request and revalidated, so that a new build shows at once.
    dev: true,
    etag: true,
    // The page states its own policy, which does not reach its workers.
    setHeaders(response, path) {
      if (path.endsWith(".js"))
        response.setHeader("Content-Security-Policy", "default-src 'self' 'wasm-unsafe-eval'");
    },
  });
  const server = createServer(files).on("error", fail);
  server.listen(Number(port), "127.0.0.1", () => {
    console.log(`The playground is at http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  });
}

try {
  const { values } = parseArgs({
    options: { port: { type: "string" }, help: { type: "boolean", short: "h" } },
  });
  if (values.help) console.log(USAGE);
  else serve(values.port ?? PORT);
} catch (error) {
  fail(error as Error);
}

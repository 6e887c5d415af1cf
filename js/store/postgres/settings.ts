// What a `postgres://` URL says. The drivers of the two hosts would each read it in their own way.
// No error quotes the URL: in a malformed one, any part may be a piece of the password.

import { readFileSync } from "node:fs";
import type { PoolConfig } from "pg";
import { DimgateError, messageOf } from "../../errors.js";
import { POSTGRES_SETTINGS } from "../../protocol.js";

type Settings = Partial<Record<(typeof POSTGRES_SETTINGS)[number][0], string>>;

const PARTS =
  /^\w+:\/\/(?:(?<user>[^:?]*)(?::(?<password>[^?]*))?@)?(?:\[(?<address>[^\]?]*)\]|(?<host>[^:/?]*))(?::(?<port>[^/?]*))?(?:\/(?<dbname>[^?]*))?(?:\?(?<query>.*))?$/s;

export interface Target {
  /** The URL without its credentials. */
  place: string;
  config: PoolConfig & { connectionTimeoutMillis: number };
}

export function targetOf(url: string): Target {
  const settings = parse(url);
  const { host = "localhost", user, password, dbname, options, application_name = "dimgate" } = settings;
  const port = numberOf(settings, "port", 5432);
  const connectionTimeoutMillis = 1000 * numberOf(settings, "connect_timeout", 10);
  const ssl = tlsOf(host, settings);
  return {
    place: `postgres://${host}:${port}/${dbname ?? user ?? ""}`,
    config: {
      host,
      port,
      user,
      password,
      database: dbname,
      options,
      application_name,
      ssl,
      connectionTimeoutMillis,
    },
  };
}

function parse(url: string): Settings {
  const groups = PARTS.exec(url)?.groups;
  if (!groups) throw malformed("it must start with `postgres://`");
  const { address, query = "", ...parts } = groups;
  const parameters = query
    .split("&")
    .filter(Boolean)
    .map((pair) => /^([^=]*)=(.*)$/s.exec(pair)?.slice(1) ?? []);
  const settings = new Map<string, string | undefined>(
    POSTGRES_SETTINGS.map(([name, variable]) => [name, process.env[variable] || undefined]),
  );
  for (const [name = "", value] of [...Object.entries(parts), ["host", address], ...parameters]) {
    if (!settings.has(name))
      throw malformed(`it has a parameter other than ${[...settings.keys()].join(", ")}`);
    try {
      if (value) settings.set(name, decodeURIComponent(value));
    } catch {
      throw malformed("it has a stray `%`");
    }
  }
  return Object.fromEntries(settings);
}

/** Only a server on this machine is trusted unasked. A socket never has TLS. */
function tlsOf(host: string, { sslmode, sslrootcert, sslcert, sslkey }: Settings): PoolConfig["ssl"] {
  const isLocal = ["localhost", "127.0.0.1", "::1"].includes(host);
  const mode = sslmode ?? (isLocal && !sslrootcert ? "disable" : "verify-full");
  if (mode === "disable" || host.startsWith("/")) return false;
  if (!["require", "verify-ca", "verify-full"].includes(mode))
    throw malformed("`sslmode` must be disable, require, verify-ca or verify-full");
  if (mode === "verify-ca" && !sslrootcert) throw malformed("`verify-ca` needs `sslrootcert`");
  if (!sslcert !== !sslkey) throw malformed("`sslcert` and `sslkey` go together");
  const [ca, cert, key] = [sslrootcert, sslcert, sslkey].map(read);
  // Older drivers give no `host`, and an address would then be checked as `localhost`.
  return mode === "verify-full"
    ? { ca, cert, key, host, rejectUnauthorized: true }
    : { ca, cert, key, rejectUnauthorized: ca !== undefined, checkServerIdentity: () => undefined };
}

function read(path: string | undefined): Buffer | undefined {
  try {
    return path === undefined ? undefined : readFileSync(path);
  } catch (error) {
    throw malformed(`cannot read ${path}: ${messageOf(error)}`);
  }
}

function numberOf(settings: Settings, name: keyof Settings, usual: number): number {
  const text = settings[name] ?? String(usual);
  if (/^\d+$/.test(text) && Number(text) > 0 && Number(text) < 65536) return Number(text);
  throw malformed(`\`${name}\` must be a number from 1 to 65535`);
}

function malformed(why: string): DimgateError {
  return new DimgateError("BAD_REQUEST", `the PostgreSQL URL cannot be used: ${why}`);
}

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { test } from "node:test";
import { Cluster, withoutPostgres } from "./cluster.mjs";
import { newPath } from "./places.mjs";
import { HOSTS, Worker } from "./workers.mjs";

const ACCESS =
  "local all all trust\nhostssl postgres all 127.0.0.1/32 trust\nhostssl template1 all 127.0.0.1/32 cert\n";
const UNTRUSTED = /self.signed|unable to verify|UnknownIssuer/;

function certificate(name, issuer) {
  const [cert, key] = [newPath("cert.pem"), newPath("key.pem")];
  const own = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", `/CN=${name}`];
  const leaf = ["-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"];
  const signed = issuer ? ["-CA", issuer.cert, "-CAkey", issuer.key, ...leaf] : [];
  execFileSync("openssl", ["req", "-x509", ...own, ...signed, "-out", cert, "-keyout", key], {
    stdio: "pipe",
  });
  return { cert, key };
}

/** PostgreSQL has no TLS on a Unix socket, so this server listens on the loopback address. */
async function start(t, settings, files) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const cluster = await Cluster.start({ listen_addresses: "127.0.0.1", port, ...settings }, files);
  t.after(() => cluster.stop());
  return (parameters) => `postgres://dimgate@127.0.0.1:${port}/postgres?${parameters}`;
}

async function expectEach(t, url, cases, env) {
  for (const host of HOSTS) {
    const worker = Worker.in(t, host, { env });
    for (const [parameters, why] of cases) {
      const failure = await worker.ask({ open: { location: url(parameters) } });
      assert.match(failure?.message ?? "connected", why, `${host}, ${parameters}: ${failure?.message}`);
    }
  }
}

test("`sslmode` means the same in both hosts", { skip: withoutPostgres }, async (t) => {
  const [authority, stranger] = [certificate("authority"), certificate("stranger")];
  const [server, client] = [certificate("server", authority), certificate("dimgate", authority)];
  const url = await start(
    t,
    { ssl: "on", ssl_ca_file: "root.crt" },
    {
      "server.crt": readFileSync(server.cert),
      "server.key": readFileSync(server.key),
      "root.crt": readFileSync(authority.cert),
      "pg_hba.conf": ACCESS,
    },
  );
  const [root, wrongRoot] = [`sslrootcert=${authority.cert}`, `sslrootcert=${stranger.cert}`];
  await expectEach(t, url, [
    ["", /no encryption|SSL off/],
    ["sslmode=disable", /no encryption|SSL off/],
    ["sslmode=prefer", /`sslmode` must be disable, require/],
    ["sslmode=require", /^connected/],
    [`sslmode=require&${wrongRoot}`, UNTRUSTED],
    ["sslmode=verify-ca", /needs `sslrootcert`/],
    [`sslmode=verify-ca&${root}&host=localhost`, /^connected/],
    [`sslmode=verify-ca&${wrongRoot}`, UNTRUSTED],
    ["sslmode=verify-full", UNTRUSTED],
    [`sslmode=verify-full&${root}`, /^connected/],
    [`sslmode=verify-full&${root}&host=localhost`, /does not match|not valid for name/],
    [`${root}&host=localhost`, /does not match|not valid for name/],
    [`sslrootcert=${newPath("missing")}`, /cannot read/],
    [`${root}&dbname=template1`, /requires a valid client certificate/],
    [`${root}&dbname=template1&sslcert=${client.cert}`, /go together/],
    [`${root}&dbname=template1&sslcert=${client.cert}&sslkey=${client.key}`, /^connected/],
  ]);
  const trusting = {
    PGSSLMODE: "verify-full",
    SSL_CERT_FILE: authority.cert,
    NODE_EXTRA_CA_CERTS: authority.cert,
  };
  await expectEach(t, url, [["", /^connected/]], trusting);
});

test("TLS that is asked for is never given up", { skip: withoutPostgres }, async (t) => {
  await expectEach(t, await start(t), [
    ["", /^connected/],
    ["sslmode=require", /does not support (SSL|TLS)/],
  ]);
});

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { test } from "node:test";
import { startServer } from "./server.mjs";
import { CHECK, call, shop } from "./shop.mjs";

/** Sends the start of a request. `heard` is all that the server says until it closes the connection. */
function begin({ url }, text) {
  const socket = connect(new URL(url).port, "127.0.0.1").setEncoding("utf8");
  let said = "";
  socket
    .on("error", () => {})
    .on("data", (more) => {
      said += more;
    });
  socket.write(text);
  return { socket, heard: new Promise((resolve) => socket.on("close", () => resolve(said))) };
}

const head = (path, key, ...more) =>
  [`POST ${path} HTTP/1.1`, "Host: test", `X-API-Key: ${key}`, ...more, "", ""].join("\r\n");

test("size and time are bounded, after the key", async (t) => {
  const server = await startServer(t, { policy: shop, args: ["--max-body=1000", "--read-timeout=500"] });
  const key = server.key("a", "agent");
  const cases = ["/v1/decide", CHECK].flatMap((path) => [
    [head(path, key, "Content-Length: 1001"), / 413 .*"detail"/s],
    [`${head(path, key, "Transfer-Encoding: chunked")}800\r\n${" ".repeat(0x800)}\r\n`, / 413 /],
    [head(path, "dg_wrong", "Content-Length: 99999999"), / 401 /],
    [`${head(path, key, "Content-Length: 10")}{`, / 408 .*"detail"/s],
    [Buffer.from(`${head(path, key, "Content-Length: 1")}\xff`, "latin1"), / 422 .*UTF-8/s],
    [`POST ${path} HTTP/1.1\r\nHost:`, /^$/],
  ]);
  await Promise.all(
    cases.map(async ([text, answer]) => assert.match(await begin(server, text).heard, answer)),
  );
});

test("work that takes too long gets 504", async (t) => {
  const judge = createServer(() => {}).listen(0, "127.0.0.1");
  await once(judge, "listening");
  t.after(() => judge.close().closeAllConnections());
  const server = await startServer(t, {
    policy: {
      ...shop,
      screens: [{ name: "legal", action: "block", prompt: "The user asks for legal advice." }],
    },
    args: [
      "--request-timeout=500",
      "--judge-model=silent",
      `--judge-url=http://127.0.0.1:${judge.address().port}`,
    ],
  });
  const { status } = await server.as(server.key("a", "agent"))("POST", "/guardrails/input", {
    message: "hi",
  });
  assert.equal(status, 504);
});

for (const signal of ["SIGINT", "SIGTERM"]) {
  test(`on ${signal}, a request that has begun is answered`, async (t) => {
    const server = await startServer(t, { policy: shop });
    const body = JSON.stringify(call("look"));
    const more = [`Content-Length: ${body.length}`, "Expect: 100-continue"];
    const { socket, heard } = begin(server, head("/v1/decide", server.key("a", "agent"), ...more));
    await once(socket, "data");
    server.child.kill(signal);
    while (!server.log().includes("stopping")) await once(server.child.stderr, "data");
    await assert.rejects(fetch(`${server.url}/health`));
    socket.write(body);
    assert.match(await heard, / 200 .*"ACCEPT"/s);
    assert.deepEqual(await server.exited, [0, null]);
  });
}

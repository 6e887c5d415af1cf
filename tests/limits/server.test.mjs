// The limits on size of docs/server.md and docs/shield.md. tests/serve has those on time.

import { once } from "node:events";
import { connect } from "node:net";
import { startServer } from "../serve/server.mjs";
import { CHECK, CUSTOM, call, cards, codeOf, look, shop } from "../serve/shop.mjs";
import { edge } from "./edge.mjs";
import { listOf, MIB, nestedArgs, padded } from "./inputs.mjs";

async function serve(t, options = { policy: shop }) {
  const server = await startServer(t, options);
  const key = server.key("a", "admin");
  const post = async (path, body) => {
    const answer = await server.as(key)("POST", path, body);
    return answer.status === 200
      ? answer
      : Promise.reject({ code: answer.status, message: answer.body.detail });
  };
  /** The start of the answer to these bytes. The server may answer before it has read them all. */
  const send = async (text) => {
    const socket = connect(new URL(server.url).port, "127.0.0.1").on("error", () => {});
    socket.write(text);
    const [answer] = await once(socket, "data");
    socket.destroy();
    return answer;
  };
  return { key, post, send };
}

const head = (path, key, ...more) =>
  [`POST ${path} HTTP/1.1`, "Host: test", `X-API-Key: ${key}`, ...more, "", ""].join("\r\n");

const ROUTES = {
  "/v1/decide": (args) => call("look", args),
  [CHECK]: (args) => ({ ...look, tool_params: args }),
};

for (const [path, request] of Object.entries(ROUTES)) {
  const body = JSON.stringify(request({}));

  edge(`${path}: bytes of a body`, { most: 16 * MIB, within: / 200 /, past: / 413 / }, async (bytes, t) => {
    const { key, send } = await serve(t);
    const rest = bytes > 16 * MIB ? "" : body.padEnd(bytes);
    return send(head(path, key, `Content-Length: ${bytes}`) + rest);
  });
  edge(`${path}: bytes of headers`, { most: 64 << 10, within: / 200 /, past: / 431 / }, async (bytes, t) => {
    const { key, send } = await serve(t);
    const withPad = (pad) => head(path, key, `Content-Length: ${body.length}`, `X-Pad: ${pad}`);
    return send(withPad("x".repeat(bytes - withPad("").length)) + body);
  });
  const arguing = (args) => async (size, t) => codeOf(await (await serve(t)).post(path, request(args(size))));
  edge(`${path}: bytes of arguments`, { most: 8 * MIB }, arguing(padded));
  edge(
    `${path}: nesting of arguments`,
    { most: 64, past: /^TOO_LARGE|422: .*deeper than 64/ },
    arguing(nestedArgs),
  );
}

edge(
  "bytes of a check that is read before its key",
  { most: 16 << 10, within: / 408 /, past: / 401 / },
  async (bytes, t) => {
    const { send } = await serve(t, { policy: shop, args: ["--read-timeout=2000"] });
    return send(head(CHECK, "dg_wrong", `Content-Length: ${bytes}`));
  },
);

edge(
  "custom policies of a stage",
  { most: 10, past: /400: a stage can have 10 policies/ },
  async (count, t) => {
    const { post } = await serve(t, {});
    for (const policy of listOf(count, (at) => ({ ...cards, name: `cards ${at}` })))
      await post(CUSTOM, policy);
    return "OK";
  },
);

for (const [key, most] of Object.entries({ name: 100, description: 500, pattern: 2000 })) {
  edge(
    `characters of a custom policy's ${key}`,
    { most, past: new RegExp(`${key}.* ${most} `) },
    async (length, t) => {
      await (await serve(t, {})).post(CUSTOM, { ...cards, [key]: "x".repeat(length) });
      return "OK";
    },
  );
}

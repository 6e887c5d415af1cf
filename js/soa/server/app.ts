// A table of routes on Node's HTTP server, with the part of Fastify's interface that the adapter promises.

import { createServer, type IncomingMessage, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { messageOf } from "../../errors.js";
import { badOption } from "../options.js";

const BODY_BYTES = 1 << 20;

export interface Request {
  query: URLSearchParams;
  headers: Record<string, string | string[] | undefined>;
  body: string;
  /** The socket's, whatever the headers say. */
  peer: string | undefined;
}

export interface Response {
  statusCode: number;
  headers: Record<string, string>;
  body: string;
}

/** By method and path, such as `GET /health`. */
export type Routes = Record<string, (request: Request) => Response | Promise<Response>>;

export interface Injected {
  method?: string;
  url: string;
  headers?: Record<string, string>;
  payload?: unknown;
  remoteAddress?: string;
}

export function json(statusCode: number, body: object, headers: Record<string, string> = {}): Response {
  const standard = { "content-type": "application/json; charset=utf-8", "cache-control": "no-store" };
  return { statusCode, headers: { ...standard, ...headers }, body: JSON.stringify(body) };
}

/** Thrown by a route, to answer with `{ error }`. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    code: string,
    readonly headers?: Record<string, string>,
  ) {
    super(code);
  }
}

export class AdapterFastifyApp {
  readonly server: Server;

  constructor(private readonly routes: Routes) {
    this.server = createServer(async (incoming, outgoing) => {
      const { method = "GET", url = "/", headers, socket } = incoming;
      const body = await bodyOf(incoming).catch(() => undefined);
      const response =
        body === undefined
          ? json(413, { error: "request-too-large" })
          : await this.#answer(method, url, { headers, body, peer: socket.remoteAddress });
      outgoing.writeHead(response.statusCode, response.headers).end(response.body);
    });
  }

  /** Gives the server's URL. */
  listen({ host, port }: { host: string; port: number }): Promise<string> {
    if (!Number.isInteger(port) || port < 0 || port > 65_535)
      return Promise.reject(badOption("`port` must be a whole number from 0 to 65535"));
    return new Promise((resolve, reject) => {
      this.server.once("error", reject).listen(port, host, () => {
        this.server.off("error", reject);
        resolve(`http://${host.includes(":") ? `[${host}]` : host}:${this.port}`);
      });
    });
  }

  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  close(): Promise<void> {
    return new Promise((resolve) => this.server.close(() => resolve()).closeAllConnections());
  }

  /** Answers a request without a socket. */
  inject({ method = "GET", url, headers = {}, payload = "", remoteAddress }: Injected): Promise<Response> {
    return this.#answer(method.toUpperCase(), url, {
      headers: Object.fromEntries(new Headers(headers)),
      body: typeof payload === "string" ? payload : JSON.stringify(payload),
      peer: remoteAddress ?? "127.0.0.1",
    });
  }

  async #answer(method: string, url: string, request: Omit<Request, "query">): Promise<Response> {
    try {
      const [path, ...query] = url.split("?");
      const route = this.routes[`${method === "HEAD" ? "GET" : method} ${path}`];
      if (!route) throw new Refusal(404, "not-found");
      return await route({ ...request, query: new URLSearchParams(query.join("?")) });
    } catch (error) {
      if (error instanceof Refusal) return json(error.status, { error: error.message }, error.headers);
      console.error(`dimgate: ${method} ${url} failed: ${messageOf(error)}`);
      return json(500, { error: "internal-error" });
    }
  }
}

/** One that is too large is read to its end and dropped, so that the client gets the answer. */
async function bodyOf(incoming: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of incoming) {
    bytes += chunk.length;
    if (bytes <= BODY_BYTES) chunks.push(chunk);
  }
  return bytes > BODY_BYTES ? undefined : Buffer.concat(chunks).toString();
}

// A socket in front of a test server, on which the network can be made to fail.

import { once } from "node:events";
import { connect, createServer } from "node:net";
import { dirname } from "node:path";
import { newPath } from "./places.mjs";

export class Relay {
  /** The writes of clients that it has seen. */
  requests = 0;
  /** While set, nothing is passed on. */
  silent = false;
  #path = newPath(".s.PGSQL.5432");
  #trap;

  static async in(t, cluster) {
    const relay = new Relay();
    const server = createServer((client) => relay.#join(client, connect(cluster.socket)));
    await once(server.listen(relay.#path), "listening");
    t.after(() => server.close());
    return relay;
  }

  to(location) {
    return `${location}&host=${encodeURIComponent(dirname(this.#path))}`;
  }

  /** Ends the next connection that sends `text`, and loses that `"request"` or its `"answer"`. */
  cut(text, lose) {
    this.#trap = { text, lose };
  }

  /** Holds back the next request with `text`, and then gives a function that lets it go on. */
  delay(text) {
    return new Promise((delayed) => {
      this.#trap = { text, delayed };
    });
  }

  get hasCut() {
    return this.#trap === undefined;
  }

  #join(client, server) {
    let isDoomed = false;
    client.on("data", (data) => {
      this.requests++;
      const { lose, delayed } = this.#trap && data.includes(this.#trap.text) ? this.#trap : {};
      if (lose || delayed) [this.#trap, isDoomed] = [undefined, Boolean(lose)];
      if (lose === "request") client.destroy();
      else if (delayed) delayed(() => server.write(data));
      else if (!this.silent) server.write(data);
    });
    server.on("data", (data) => (isDoomed ? client.destroy() : this.silent || client.write(data)));
    client.on("error", () => {}).on("close", () => server.end());
    server.on("error", () => {}).on("close", () => client.end());
  }
}

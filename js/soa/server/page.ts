// One page of events or records, oldest first.

import { json, Refusal, type Response } from "./app.js";

export const RUNNER_VERSION = "1.0";

export function page<Item>(
  name: string,
  items: readonly Item[],
  idOf: (item: Item) => string,
  query: URLSearchParams,
): Response {
  const [after, limit] = [query.get("after"), query.get("limit") ?? "100"];
  if (!/^0*[1-9]\d*$/.test(limit)) throw new Refusal(400, "malformed-limit");
  const start = after ? items.findLastIndex((item) => idOf(item) === after) + 1 : 0;
  if (after && start === 0) throw new Refusal(404, "unknown-after-id");
  const shown = items.slice(start, start + Math.min(Number(limit), 1000));
  const last = shown.at(-1);
  return json(200, {
    [name]: shown,
    next_after: last && idOf(last),
    has_more: start + shown.length < items.length,
    runner_version: RUNNER_VERSION,
    generated_at: new Date().toISOString(),
  });
}

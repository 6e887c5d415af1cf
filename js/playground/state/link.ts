// A workspace in a URL's fragment, which a browser sends to no server: JSON, deflated, in base64url.

import { messageOf } from "../text.js";
import { notice, open, Workspace } from "./workspace.js";

const PREFIX = "#share=";
const MAX_BYTES = 4 * 2 ** 20;
/** Chromium takes twice as much, and Firefox no more. */
const MAX_LINK = 1_000_000;
/** Deflate expands at most about a thousandfold, so small pieces keep the overshoot small. */
const PIECE = 1024;

export async function linkTo(shared: Workspace): Promise<string> {
  const json = new Blob([JSON.stringify(shared)]);
  const tooLarge = new Error("This is too large for a link. Download the policy and send the file.");
  if (json.size > MAX_BYTES) throw tooLarge;
  const deflated = new Response(json.stream().pipeThrough(new CompressionStream("deflate")));
  const binary = Array.from(new Uint8Array(await deflated.arrayBuffer()), (byte) =>
    String.fromCharCode(byte),
  );
  const encoded = btoa(binary.join("")).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  if (encoded.length > MAX_LINK) throw tooLarge;
  return new URL(PREFIX + encoded, location.href).href;
}

async function unpack(encoded: string): Promise<Workspace> {
  const tooLarge = new Error("it holds more than 4 MiB");
  let [read, size] = [0, 0];
  try {
    const binary = atob(encoded.replaceAll("-", "+").replaceAll("_", "/"));
    const pieces = new ReadableStream<BufferSource>({
      pull(stream) {
        if (read >= binary.length) return stream.close();
        stream.enqueue(Uint8Array.from(binary.slice(read, read + PIECE), (letter) => letter.charCodeAt(0)));
        read += PIECE;
      },
    });
    const bound = new TransformStream<Uint8Array, Uint8Array>({
      transform(piece, stream) {
        size += piece.length;
        if (size > MAX_BYTES) throw tooLarge;
        stream.enqueue(piece);
      },
    });
    const inflated = pieces.pipeThrough(new DecompressionStream("deflate")).pipeThrough(bound);
    return Workspace.parse(await new Response(inflated).json());
  } catch {
    throw size > MAX_BYTES ? tooLarge : new Error("it is damaged or was cut short");
  }
}

async function follow(): Promise<void> {
  const { hash } = location;
  if (!hash.startsWith(PREFIX)) return;
  // Or else a reload would go back to what the link holds.
  history.replaceState(null, "", location.pathname + location.search);
  try {
    const shared = await unpack(hash.slice(PREFIX.length));
    open({ ...shared, name: `shared: ${shared.name.replace(/^shared: /, "").slice(0, 60)}` });
  } catch (error) {
    notice.value = `This link cannot be opened: ${messageOf(error)}.`;
  }
}

export function followLinks(): Promise<void> {
  addEventListener("hashchange", follow);
  return follow();
}

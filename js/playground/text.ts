export const messageOf = (thrown: unknown) => (thrown instanceof Error ? thrown.message : String(thrown));

export const count = (number: number, one: string, many = `${one}s`) =>
  `${number.toLocaleString("en")} ${number === 1 ? one : many}`;

/** In ISO form, without a fraction of zero. */
export const timestamp = (millis: number) => new Date(millis).toJSON()?.replace(".000", "") ?? "";

const UNITS = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 });

/** As a policy writes it, in the largest unit that fits. No time is no text. */
export function duration(millis: number | null): string {
  if (!millis) return "";
  const [unit, size] = UNITS.find(([, size]) => millis % size === 0) ?? ["ms", 1];
  return `${millis / size}${unit}`;
}

export async function textOf(file: File, maxMiB: number): Promise<string> {
  if (file.size > maxMiB * 2 ** 20) throw new Error(`${file.name} is larger than ${maxMiB} MiB.`);
  const bytes = await file.arrayBuffer();
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    // UTF-16 without a byte order mark is valid UTF-8, with NULs.
    if (!text.includes("\0")) return text;
  } catch {}
  throw new Error(`${file.name} is not UTF-8 text. Save it as UTF-8 and try again.`);
}

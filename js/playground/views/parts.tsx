// Small parts that every view uses.

import type { Verdict } from "dimgate";
import type { ComponentChildren } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import { count } from "../text.js";

const [PAGE, CLIP] = [50, 2000];
/** Characters that show as nothing, or that turn the text around them. */
const HIDDEN = /((?![\n\t])[\p{Cc}\p{Bidi_Control}\u200b\u2060\ufeff\u{e0000}-\u{e007f}])/u;

/** Somebody's text, of any length, with its hidden characters in view. */
export function Text({ children: text }: { children: string }) {
  const name = (letter: string) => `U+${letter.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;
  const pieces = text.slice(0, CLIP).split(HIDDEN);
  return (
    <>
      {pieces.map((piece, index) => (index % 2 ? <span class="control">{name(piece)}</span> : piece))}
      {text.length > CLIP && <span class="control">{count(text.length - CLIP, "more character")}</span>}
    </>
  );
}

/** The items of a list, a page at a time. */
export function Paged<Item>({
  items,
  children,
}: {
  items: readonly Item[];
  children(item: Item, index: number): ComponentChildren;
}) {
  const [limit, setLimit] = useState(PAGE);
  return (
    <>
      {items.slice(0, limit).map((item, index) => (
        <li>{children(item, index)}</li>
      ))}
      {items.length > limit && (
        <li class="more">
          <button type="button" onClick={() => setLimit(limit + 4 * PAGE)}>
            Show more ({(items.length - limit).toLocaleString("en")} left)
          </button>
        </li>
      )}
    </>
  );
}

export function Badge({ verdict }: { verdict?: Verdict }) {
  return (
    <b class="badge" data-is={verdict}>
      {verdict ?? "no verdict"}
    </b>
  );
}

export function Banner({ tone, children }: { tone?: "good" | "held" | "bad"; children: ComponentChildren }) {
  return (
    <div class="banner" data-is={tone} role={tone === "bad" ? "alert" : undefined}>
      {children}
    </div>
  );
}

interface FieldProps {
  label: string;
  value: string;
  onInput(value: string): void;
  hint?: string;
  /** Values to suggest. */
  options?: readonly string[];
  isLong?: boolean;
}

export function Field({ label, value, onInput, hint, options, isLong }: FieldProps) {
  const id = useId();
  const shared = {
    id,
    value,
    placeholder: hint,
    spellcheck: false,
    autocapitalize: "off" as const,
    onInput: (event: { currentTarget: { value: string } }) => onInput(event.currentTarget.value),
  };
  return (
    <div class={isLong ? "field long" : "field"}>
      <label for={id}>{label}</label>
      {isLong ? (
        <textarea {...shared} rows={Math.min(value.split("\n", 10).length, 10)} />
      ) : (
        <input {...shared} list={`${id}-options`} />
      )}
      {options && (
        <datalist id={`${id}-options`}>
          {options.map((option) => (
            <option value={option} />
          ))}
        </datalist>
      )}
    </div>
  );
}

export function FileButton({ label, onFile }: { label: string; onFile(file: File): void }) {
  const input = useRef<HTMLInputElement>(null);
  const choose = ({ currentTarget }: { currentTarget: HTMLInputElement }) => {
    const file = currentTarget.files?.[0];
    if (file) onFile(file);
    // So that the same file can be chosen again after it has changed.
    currentTarget.value = "";
  };
  return (
    <>
      <button type="button" onClick={() => input.current?.click()}>
        {label}
      </button>
      <input type="file" hidden ref={input} onChange={choose} />
    </>
  );
}

import { autocompletion, closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type Diagnostic, lintKeymap } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import type { Text } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLine,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { Problem } from "dimgate";
import { complete } from "./complete.js";
import { wrapping } from "./wrapping.js";

const colours = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: tags.labelName, color: "var(--held)" },
  { tag: tags.comment, color: "var(--faint)", fontStyle: "italic" },
  { tag: tags.punctuation, color: "var(--faint)" },
]);

const look = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "2px solid var(--accent)", outlineOffset: "-2px" },
  ".cm-scroller": { font: "var(--code-size) / 1.6 var(--mono)" },
  ".cm-content": { caretColor: "var(--ink)" },
  ".cm-gutters": { background: "none", border: "none", color: "var(--faint)", paddingInline: "0.3rem" },
  ".cm-activeLine": { background: "color-mix(in srgb, var(--accent) 7%, transparent)" },
  ".cm-tooltip, .cm-panels": { background: "var(--well)", color: "inherit", borderColor: "var(--line)" },
  ".cm-tooltip": { maxWidth: "min(32rem, 90vw)" },
  ".cm-button, .cm-textfield": { background: "var(--panel)", borderColor: "var(--line)" },
  ".cm-lintRange-error": { background: "none", textDecoration: "underline wavy var(--bad)" },
});

// Tab is left to move the focus, so that the editor is no trap.
export const extensions = [
  yaml(),
  syntaxHighlighting(colours),
  look,
  lineNumbers(),
  highlightActiveLine(),
  highlightSpecialChars(),
  history(),
  bracketMatching(),
  closeBrackets(),
  autocompletion({ override: [complete], icons: false }),
  wrapping,
  keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap, ...lintKeymap]),
];

/** The kernel gives where a mistake starts, in characters. The word there is underlined. */
export function diagnosticOf(text: Text, { line, column, message, help }: Problem): Diagnostic {
  const row = text.line(Math.min(line ?? 1, text.lines));
  let offset = 0;
  for (let left = (column ?? 1) - 1; left > 0 && offset < row.length; left--)
    offset += (row.text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
  const [word = ""] = /^(?:[\p{L}\p{N}_.-]+|"[^"]*"|'[^']*'|.)/u.exec(row.text.slice(offset)) ?? [];
  const from = row.from + offset;
  return { from, to: from + word.length, severity: "error", message: help ? `${message}\n${help}` : message };
}

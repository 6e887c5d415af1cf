// Between places in the text and paths in the policy.

import { ensureSyntaxTree, syntaxTree } from "@codemirror/language";
import type { EditorState } from "@codemirror/state";
import type { SyntaxNode } from "@lezer/common";
import { ITEM } from "../schema.js";

/** How long the parser may catch up, in milliseconds. */
const PARSE_TIME = 100;
const unquoted = (text: string) => text.replace(/^(["'])(.*)\1$/, "$2");

function keyOf(state: EditorState, pair: SyntaxNode): string {
  const key = pair.getChild("Key");
  return key ? unquoted(state.sliceDoc(key.from, key.to)) : "";
}

/** The dashes and the key that start a line. A list may be indented as little as its key, hence the half. */
function marksOf(line: string): { column: number; step: string }[] {
  const [, lead = "", key] = /^((?: *- )* *)(?:([^\s#{[][^#]{0,200}?):(?: |$))?/.exec(line) ?? [];
  const dashes = Array.from(lead.matchAll(/-/g), ({ index }) => ({ column: index + 0.5, step: ITEM }));
  return key === undefined ? dashes : [...dashes, { column: lead.length, step: unquoted(key) }];
}

/**
 * The path to what is being written at `position`, and whether that may be a key. Brackets are read from the
 * syntax tree and blocks from the indentation, since a half-written key has no place in the tree.
 */
export function placeAt(state: EditorState, position: number): { path: string[]; mayBeKey: boolean } {
  const path: string[] = [];
  let [start, mayBeKey]: [number, boolean?] = [position];
  const tree = ensureSyntaxTree(state, position, PARSE_TIME) ?? syntaxTree(state);
  for (let node: SyntaxNode | null = tree.resolveInner(position, -1); node; node = node.parent) {
    if (!node.name.startsWith("Flow") || (node.to <= position && /[\]}]/.test(node.lastChild?.name ?? "")))
      continue;
    const pair = node.childBefore(start);
    const isValue = pair?.name === "Pair" && (pair.getChild(":")?.to ?? Infinity) <= start;
    if (node.name === "FlowSequence") path.unshift(ITEM);
    else if (isValue) path.unshift(keyOf(state, pair));
    mayBeKey ??= node.name === "FlowMapping" && !isValue;
    start = node.from;
  }
  const line = state.doc.lineAt(start);
  const own = marksOf(line.text.slice(0, start - line.from));
  let column = start - line.from;
  for (let number = line.number; number >= 1 && column > 0; number--) {
    for (const mark of (number === line.number ? own : marksOf(state.doc.line(number).text)).toReversed()) {
      if (mark.column >= column) continue;
      path.unshift(mark.step);
      column = mark.column;
    }
  }
  return { path, mayBeKey: mayBeKey ?? own.every(({ step }) => step === ITEM) };
}

/** The pairs or the items directly under a node. */
function membersOf(holder: SyntaxNode): SyntaxNode[] {
  let inner = holder.lastChild;
  while (inner && !/Mapping|Sequence/.test(inner.name)) inner = inner.lastChild;
  return inner ? [...inner.getChildren("Pair"), ...inner.getChildren("Item")] : [];
}

/** How a path may name a member: a trace goes by position, and a difference by an agent's id or a name. */
function stepsTo(state: EditorState, member: SyntaxNode, index: number): string[] {
  const naming = membersOf(member).find((pair) => /^(agent_id|name)$/.test(keyOf(state, pair)))?.lastChild;
  const name = naming && unquoted(state.sliceDoc(naming.from, naming.to));
  if (member.name === "Item") return [`[${index}]`, `.${name}`];
  const key = keyOf(state, member);
  return key === "agent" ? [".agent", `.agents.${name}`] : [`.${key}`];
}

/** Where the policy states a path such as `tools.refund.rules[0]`, or as much of it as is written out. */
export function rangeOf(state: EditorState, path: string): { from: number; to: number } | undefined {
  const descend = (holder: SyntaxNode, rest: string): SyntaxNode | undefined => {
    for (const [index, member] of membersOf(holder).entries())
      for (const step of stepsTo(state, member, index))
        if (rest.startsWith(step) && /^($|[.[])/.test(rest.slice(step.length)))
          return descend(member, rest.slice(step.length)) ?? member;
  };
  const tree = ensureSyntaxTree(state, state.doc.length, PARSE_TIME) ?? syntaxTree(state);
  return descend(tree.topNode.getChild("Document") ?? tree.topNode, `.${path}`);
}

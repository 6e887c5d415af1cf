// Long lines wrap under their own indentation, since in YAML a line at the margin looks like a new key.

import { Decoration, EditorView, MatchDecorator, ViewPlugin, type ViewUpdate } from "@codemirror/view";

const MAX_COLUMNS = 16;

const hanging = new MatchDecorator({
  regexp: /^([ -]*)./g,
  decorate(add, from, _, [, lead = ""]) {
    const columns = Math.min(lead.length + 2, MAX_COLUMNS);
    const style = `padding-left: ${columns + 1}ch; text-indent: -${columns}ch`;
    add(from, from, Decoration.line({ attributes: { style } }));
  },
});

const plugin = ViewPlugin.define(
  (view) => ({
    decorations: hanging.createDeco(view),
    update({ docChanged, viewportChanged }: ViewUpdate) {
      if (docChanged || viewportChanged) this.decorations = hanging.createDeco(view);
    },
  }),
  { decorations: ({ decorations }) => decorations },
);

export const wrapping = [EditorView.lineWrapping, plugin];

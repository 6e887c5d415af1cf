import { setDiagnostics } from "@codemirror/lint";
import { EditorView } from "@codemirror/view";
import type { Problem } from "dimgate";
import { useLayoutEffect, useRef } from "preact/hooks";
import { Paged, Text } from "../views/parts.js";
import { rangeOf } from "./place.js";
import { diagnosticOf, extensions } from "./setup.js";

function select(view: EditorView, { from, to }: { from: number; to: number }): void {
  view.dispatch({
    selection: { anchor: from, head: to },
    effects: EditorView.scrollIntoView(from, { y: "center" }),
  });
  view.focus();
}

/** Selects a path in the policy's editor. */
export function reveal(path: string): void {
  const pane = document.getElementById("policy");
  const view = pane && EditorView.findFromDOM(pane);
  const range = view && rangeOf(view.state, path);
  if (range) select(view, range);
}

interface Props {
  label: string;
  text: string;
  onChange(text: string): void;
  /** The mistakes in `checked`, which lags behind `text`. */
  problems?: Problem[];
  checked?: string;
}

export function Editor({ label, text, onChange, problems, checked }: Props) {
  const [parent, view, typed] = [useRef<HTMLDivElement>(null), useRef<EditorView>(null), useRef(text)];

  useLayoutEffect(() => {
    const listener = EditorView.updateListener.of(({ docChanged, state }) => {
      if (!docChanged) return;
      typed.current = state.doc.toString();
      onChange(typed.current);
    });
    view.current = new EditorView({
      doc: text,
      parent: parent.current ?? undefined,
      extensions: [extensions, listener, EditorView.contentAttributes.of({ "aria-label": label })],
    });
    return () => view.current?.destroy();
  }, []);

  // A text from elsewhere comes in as an edit, which can be undone.
  useLayoutEffect(() => {
    if (text !== typed.current)
      view.current?.dispatch({ changes: { from: 0, to: view.current.state.doc.length, insert: text } });
  }, [text]);

  useLayoutEffect(() => {
    const state = view.current?.state;
    if (!state || checked !== text) return;
    const diagnostics = (problems ?? []).map((problem) => diagnosticOf(state.doc, problem));
    // The list of mistakes takes its room from the editor, and could cover the cursor.
    const keepCursor = problems && view.current?.hasFocus;
    view.current?.dispatch(setDiagnostics(state, diagnostics), { scrollIntoView: keepCursor });
  }, [problems, checked, text]);

  const goTo = (problem: Problem) =>
    view.current && select(view.current, diagnosticOf(view.current.state.doc, problem));
  return (
    <>
      <div class="editor" ref={parent} />
      {problems && (
        <ul class="problems" aria-label={`Mistakes in the ${label.toLowerCase()}`}>
          <Paged items={problems}>
            {(problem) => (
              <button type="button" class="row" onClick={() => goTo(problem)}>
                <code class="bad">{problem.line ? `${problem.line}:${problem.column}` : problem.path}</code>
                <span>
                  <Text>{problem.message}</Text>{" "}
                  <small>
                    <Text>{problem.help ?? ""}</Text>
                  </small>
                </span>
              </button>
            )}
          </Paged>
        </ul>
      )}
    </>
  );
}

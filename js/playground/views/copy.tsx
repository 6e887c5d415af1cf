import { signal } from "@preact/signals";

const offered = signal<{ title: string; text: string; help: string; isCopied: boolean }>();

/** Copies a text and shows it too, since a browser may refuse the clipboard. */
export async function offer(title: string, text: string, help: string): Promise<void> {
  const copying = navigator.clipboard?.writeText(text) ?? Promise.reject();
  const isCopied = await copying.then(
    () => true,
    () => false,
  );
  offered.value = { title, text, help, isCopied };
}

const show = (dialog: HTMLDialogElement | null) => dialog?.showModal();

export function CopyDialog() {
  if (!offered.value) return null;
  const { title, text, help, isCopied } = offered.value;
  const close = () => {
    offered.value = undefined;
  };
  return (
    <dialog ref={show} onClose={close} aria-label={title}>
      <h2>{title}</h2>
      <p>
        {isCopied ? "Copied." : "Copy it from here."} {help}
      </p>
      <textarea
        readOnly
        rows={10}
        aria-label={title}
        value={text}
        onFocus={(event) => event.currentTarget.select()}
      />
      <button type="button" onClick={(event) => event.currentTarget.closest("dialog")?.close()}>
        Close
      </button>
    </dialog>
  );
}

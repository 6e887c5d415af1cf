import { batch, signal } from "@preact/signals";
import type { Tasks } from "../kernel/worker.js";

/** How long a stale run may go on. Most end sooner than a new worker would start. */
const PATIENCE = 750;

type Input<Task extends keyof Tasks> = Parameters<Tasks[Task]>[0];
type Reply<Task extends keyof Tasks> = { value?: Awaited<ReturnType<Tasks[Task]>>; error?: string };

/** One task of the kernel, in a worker of its own. Only the latest input gets an answer. */
export class Job<Task extends keyof Tasks, Given extends Input<Task> = Input<Task>> {
  readonly answer = signal<Reply<Task> & { input: Given }>();
  readonly busy = signal(false);
  #worker: Worker | undefined;
  #latest!: Given;
  #deadline: ReturnType<typeof setTimeout> | undefined;

  constructor(readonly task: Task) {}

  run(input: Given): void {
    this.#latest = input;
    if (!this.busy.peek()) this.#start();
    else
      this.#deadline ??= setTimeout(() => {
        this.dismiss();
        this.#start();
      }, PATIENCE);
  }

  /** Ends the worker. The next run starts another. */
  dismiss(): void {
    this.#worker?.terminate();
    this.#worker = undefined;
  }

  #start(): void {
    clearTimeout(this.#deadline);
    this.#deadline = undefined;
    this.busy.value = true;
    const input = this.#latest;
    this.#worker ??= new Worker(new URL("kernel/worker.js", import.meta.url), { type: "module" });
    this.#worker.onmessage = ({ data }) => this.#finish(input, data);
    this.#worker.onerror = () => this.#finish(input, { error: "The kernel could not be started." });
    this.#worker.postMessage({ task: this.task, input });
  }

  #finish(input: Given, reply: Reply<Task>): void {
    if (reply.error) this.dismiss();
    if (this.#deadline !== undefined) this.#start();
    else
      batch(() => {
        this.busy.value = false;
        this.answer.value = { ...reply, input };
      });
  }
}

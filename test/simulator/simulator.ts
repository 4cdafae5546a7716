/** Runs seeds on threads, so that they use every core, and so that a seed which spins or crashes fails alone. */
import { on } from 'node:events';
import { rm } from 'node:fs/promises';
import { Worker } from 'node:worker_threads';
import { bundle, type Edit } from './build.ts';
import type { Result } from './run.ts';

/** A thousand times what a seed needs. */
const MAX_SEED_MS = 150_000;
/** Nearly all that a seed allocates dies with it, so a nursery that holds most of one is cheap to collect. */
const resourceLimits = { maxYoungGenerationSizeMb: 192 };

export class Simulator {
  private readonly idle: Worker[] = [];
  private readonly script: string;

  private constructor(script: string) {
    this.script = script;
  }

  static async build(edits: Edit[]): Promise<Simulator> {
    return new Simulator(await bundle(edits));
  }

  /** `print` is given a line for everything that happens. Runs that overlap each get a thread. */
  async run(seed: number, print?: (line: string) => void): Promise<Result> {
    const thread = this.idle.pop() ?? new Worker(this.script, { execArgv: [], resourceLimits });
    thread.postMessage({ seed, traces: print !== undefined });
    let failure: string | undefined;
    try {
      for await (const [message] of on(thread, 'message', { signal: AbortSignal.timeout(MAX_SEED_MS) })) {
        if (typeof message === 'string') print?.(message);
        else {
          this.idle.push(thread);
          return message;
        }
      }
    } catch (error) {
      failure = `its thread crashed or hung: ${(error as Error).stack}`;
    }
    await thread.terminate();
    return { failure, counts: {}, eventCount: 0 };
  }

  async close(): Promise<void> {
    await Promise.all([rm(this.script), ...this.idle.splice(0).map((thread) => thread.terminate())]);
  }
}

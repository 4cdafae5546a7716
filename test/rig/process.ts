import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { basename } from 'node:path';
import type { Writable } from 'node:stream';
import { isListening } from './ports.ts';
import { until } from './until.ts';

export interface ChildOptions {
  cwd?: string;
  /** Added to this process's environment; `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
}

/** Output that matches, a port of 127.0.0.1 that listens, or any other condition. */
export type Ready = RegExp | number | (() => unknown);

const MAX_OUTPUT_CHARS = 128 << 20;

function append(text: string, more: string): string {
  return text.length > MAX_OUTPUT_CHARS ? text.slice(MAX_OUTPUT_CHARS / 2) + more : text + more;
}

/** A child process with its output captured. It and its descendants die with this process, even on `kill -9`. */
export class Child {
  stdout = '';
  stderr = '';
  running = true;
  /** The exit code, or null after a signal. Never rejects. */
  readonly exited: Promise<number | null>;
  readonly #name: string;
  readonly #process: ChildProcessWithoutNullStreams;

  constructor(command: string, args: readonly string[] = [], { cwd, env }: ChildOptions = {}) {
    this.#name = basename(command);
    const child = spawn(command, args, { cwd, env: { ...process.env, ...env }, detached: true });
    this.#process = child;
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      this.stdout = append(this.stdout, text);
    });
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.stderr = append(this.stderr, text);
    });
    child.on('error', (error) => {
      this.stderr += error.message;
    });
    // A child may end before it has read its input; its exit code tells the story.
    child.stdin.on('error', () => {});
    if (child.pid) {
      // The pipe closes when the child ends or when we die, and the reaper then kills the child's process group.
      const reaper = spawn('sh', ['-c', `read _; kill -9 -${child.pid}`], {
        stdio: ['pipe', 'ignore', 'ignore'],
        detached: true,
      });
      child.once('exit', () => reaper.stdin.destroy());
    }
    this.exited = new Promise((resolve) => {
      child.once('close', (code) => {
        this.running = false;
        resolve(code);
      });
    });
  }

  get pid(): number | undefined {
    return this.#process.pid;
  }

  get stdin(): Writable {
    return this.#process.stdin;
  }

  get output(): string {
    return this.stdout + this.stderr;
  }

  /** An error that shows the end of the child's output. */
  failure(problem: string): Error {
    return new Error(`${this.#name} ${problem}\n${this.stdout.slice(-2000)}\n${this.stderr.slice(-6000)}`);
  }

  /** Waits for a condition, and fails with the child's output if it ends or time runs out first. */
  async waitFor(ready: Ready, timeoutMs = 120_000): Promise<void> {
    let met: unknown;
    const probe = async (): Promise<boolean> => {
      const ended = !this.running;
      if (ready instanceof RegExp) met = ready.test(this.stdout) || ready.test(this.stderr);
      else if (typeof ready === 'number') met = await isListening(ready);
      else met = await ready();
      return Boolean(met) || ended;
    };
    const settled = (): Promise<boolean> => probe().catch((error) => !this.running || Promise.reject(error));
    await until(String(ready), settled, { timeoutMs }).catch((error) => {
      throw this.failure(error.message);
    });
    if (!met) throw this.failure(`ended before ${ready}`);
  }

  /** Sends a signal, such as SIGSTOP, to the child alone. */
  signal(signal: NodeJS.Signals): void {
    this.#process.kill(signal);
  }

  /** Asks the child to end, and kills it if it has not after the grace period. */
  async stop(graceMs = 15_000): Promise<number | null> {
    this.signal('SIGTERM');
    const timer = setTimeout(() => this.signal('SIGKILL'), graceMs);
    return this.exited.finally(() => clearTimeout(timer));
  }

  /** `kill -9`. */
  async kill(): Promise<void> {
    this.signal('SIGKILL');
    await this.exited;
  }
}

/** Starts a server and waits until it is ready. */
export async function start(
  command: string,
  args: readonly string[],
  options: ChildOptions & { ready: Ready; timeoutMs?: number },
): Promise<Child> {
  const child = new Child(command, args, options);
  await child.waitFor(options.ready, options.timeoutMs).catch(async (error) => {
    await child.kill();
    throw error;
  });
  return child;
}

export interface RunOptions extends ChildOptions {
  input?: string | Uint8Array;
  timeoutMs?: number;
  /** False returns a failing exit code instead of throwing. */
  check?: boolean;
}

export interface RunResult {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** Runs a command to its end. */
export async function run(command: string, args: readonly string[] = [], options: RunOptions = {}): Promise<RunResult> {
  const { input, timeoutMs = 240_000, check = true } = options;
  const child = new Child(command, args, options);
  child.stdin.end(input);
  let late = false;
  const timer = setTimeout(() => {
    late = true;
    child.signal('SIGKILL');
  }, timeoutMs);
  const code = await child.exited;
  clearTimeout(timer);
  if (late) throw child.failure(`did not end within ${timeoutMs} ms`);
  if (check && code !== 0) throw child.failure(`ended with code ${code}`);
  return { code, stdout: child.stdout, stderr: child.stderr };
}

/** A server with these facts, such as its port. `restart` starts it again, whether or not it runs. */
export async function restartable<Facts extends object>(facts: Facts, launch: () => Promise<Child>) {
  const server = {
    ...facts,
    child: await launch(),
    async restart() {
      await server.child.kill();
      server.child = await launch();
    },
    stop: () => server.child.stop(),
  };
  return server;
}

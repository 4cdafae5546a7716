/** The entry point of the bundle: runs each seed that it is sent, and posts the trace's lines and then the result. */
import { type MessagePort, parentPort } from 'node:worker_threads';
import { simulate } from './run.ts';

const port = parentPort as MessagePort;
port.on('message', async ({ seed, traces }: { seed: number; traces: boolean }) => {
  port.postMessage(await simulate(seed, traces ? (line) => port.postMessage(line) : undefined));
});

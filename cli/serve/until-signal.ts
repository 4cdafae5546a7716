import { once } from 'node:events';
import { giveHeapRoom } from './heap.ts';

/** Says that it is ready, and stops in good order at the first signal. A second one ends the process at once. */
export async function serveUntilSignal(
  greeting: string,
  stop: () => Promise<void>,
  heapRoomBytes?: number,
): Promise<void> {
  const listening = new AbortController();
  const signalled = ['SIGTERM', 'SIGINT'].map((name) => once(process, name, { signal: listening.signal }));
  giveHeapRoom(heapRoomBytes);
  console.log(greeting);
  await Promise.any(signalled);
  listening.abort();
  await stop();
  process.exit();
}

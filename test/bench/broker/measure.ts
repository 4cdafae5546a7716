/** Runs one workload on some peers in turn, several times over. */
import { DeleteTopics } from '../../../core/protocol/messages/delete-topics.ts';
import { run } from '../../rig/process.ts';
import type { Client, Workload } from './clients.ts';
import { clientOf, cpuSeconds, newTopic, type Peer } from './peers.ts';

export const MB = 1e6;
export const MIB = 2 ** 20;
export const GIB = 2 ** 30;

export interface Samples {
  /** In MB of values a second, and a CPU-second of the broker. */
  produce: number[];
  consume: number[];
  producePerCpu: number[];
  consumePerCpu: number[];
  /** Store requests for each GiB. */
  produceRequests: number[];
  consumeRequests: number[];
}

export function noSamples(): Samples {
  return { produce: [], consume: [], producePerCpu: [], consumePerCpu: [], produceRequests: [], consumeRequests: [] };
}

export function requestCount(store: Peer['store']): number {
  return store ? Object.values(store.counts).reduce((sum, count) => sum + count) : Number.NaN;
}

export async function dropTopic(peer: Peer, name: string): Promise<void> {
  const client = clientOf(peer);
  await client.request(DeleteTopics, { topics: [{ name }], topicNames: [name], timeoutMs: 60_000 });
  client.close();
}

export async function once(peer: Peer, client: Client, workload: Workload, into: Samples): Promise<void> {
  const topic = await newTopic(peer, workload.partitions);
  const bytes = workload.size * workload.count;
  for (const role of ['produce', 'consume'] as const) {
    // What the last run left in the page cache is not this one's to write out.
    await run('sync');
    const [cpu, requests] = [cpuSeconds(peer), requestCount(peer.store)];
    into[role].push(bytes / MB / (await client[role](peer, topic, workload)));
    into[`${role}PerCpu`].push(bytes / MB / (cpuSeconds(peer) - cpu));
    into[`${role}Requests`].push(((requestCount(peer.store) - requests) / bytes) * GIB);
  }
  await dropTopic(peer, topic);
}

export async function measure(
  peers: readonly Peer[],
  client: Client,
  workload: Workload,
  runs: number,
): Promise<Samples[]> {
  const samples = peers.map(noSamples);
  for (let round = 0; round < runs; round++) {
    for (const [at, peer] of peers.entries()) await once(peer, client, workload, samples[at]);
  }
  return samples;
}

/** The status, as metrics. */
import type { Attributes, Meter, Observable } from '@opentelemetry/api';
import type { BindingStatus, BridgeStatus, LinkStatus } from './status.ts';

type Figure<Of> = [name: string, kind: 'counter' | 'gauge', description: string, read: (status: Of) => number];

const OF_LINKS: Figure<LinkStatus>[] = [
  ['uptime_seconds', 'gauge', 'How long a binding has been up', ({ uptimeMs }) => uptimeMs / 1000],
  ['connections', 'gauge', 'Connections to the other cluster', ({ connections }) => connections],
  ['brokers', 'gauge', 'Connected brokers of the other cluster', ({ brokers }) => brokers.length],
];

const OF_BINDINGS: Figure<BindingStatus>[] = [
  ['up', 'gauge', '1 while the binding is up', ({ state }) => Number(state === 'up')],
  ['stopped', 'gauge', '1 once a record has stopped the binding', ({ state }) => Number(state === 'stopped')],
  ['partitions', 'gauge', 'Partitions that this process copies', ({ partitions }) => partitions],
  ['lag', 'gauge', 'Offsets that are still to be copied', ({ lag }) => lag],
  ['records', 'counter', 'Records copied', ({ records }) => records],
  ['bytes', 'counter', 'Bytes of keys and values copied', ({ bytes }) => bytes],
  ['looped_records', 'counter', 'Records left out because they came from the target', ({ looped }) => looped],
  ['failures', 'counter', 'Times that copying went back to its last position', ({ failures }) => failures],
];

export function instrument(meter: Meter, status: () => BridgeStatus): void {
  const create = ([name, kind, description]: Figure<never>): Observable =>
    kind === 'gauge'
      ? meter.createObservableGauge(`wadi_bridge_${name}`, { description })
      : meter.createObservableCounter(`wadi_bridge_${name}`, { description });
  const [ofLinks, ofBindings] = [OF_LINKS.map(create), OF_BINDINGS.map(create)];
  meter.addBatchObservableCallback(
    (result) => {
      const { receivers, senders } = status();
      for (const [direction, links] of Object.entries({ receiver: receivers, sender: senders })) {
        for (const link of links.filter(({ state }) => state !== 'disabled')) {
          const labels: Attributes = { direction, name: link.name };
          for (const [at, figure] of OF_LINKS.entries()) result.observe(ofLinks[at], figure[3](link), labels);
          for (const binding of link.bindings.filter(({ state }) => state !== 'disabled')) {
            for (const [at, figure] of OF_BINDINGS.entries()) {
              result.observe(ofBindings[at], figure[3](binding), { ...labels, binding: binding.name });
            }
          }
        }
      }
    },
    [...ofLinks, ...ofBindings],
  );
}

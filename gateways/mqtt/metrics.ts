/** Plain counts, read when they are scraped. The names are those of Waterstream's dashboards. */
import type { Meter } from '@opentelemetry/api';

const GAUGES = { clients: 'Connected clients', subscriptions: 'Subscriptions of connected clients' } as const;

const COUNTERS = {
  connectReceived: 'CONNECT packets',
  connectRejected: 'Connections refused with a CONNACK',
  acceptSent: 'Connections accepted',
  disconnectReceived: 'DISCONNECT packets',
  connectionsClosed: 'Connections closed',
  nonInitializedConnectionsClosed: 'Connections closed before they were accepted',
  inactiveClientsDisconnected: 'Connections closed for silence',
  overloadedClientsDisconnected: 'Connections closed for passing the receive maximum',
  publishReceived: 'Publishes from clients',
  publishSent: 'Publishes to clients',
  publishedToKafka: 'Publishes that are durable',
  publishRefused: 'Publishes that the cluster refused, as for their schema',
  subscribeReceived: 'SUBSCRIBE packets',
  subackSent: 'SUBACK packets',
  sessionsLoadedCount: 'Sessions resumed',
  sessionsNotFoundCount: 'Sessions asked for and not found',
  sessionsFreshStartCount: 'Clean starts',
  sessionsLoadDuration: 'Milliseconds from CONNECT to CONNACK',
} as const;

export type Counts = Record<keyof typeof GAUGES | keyof typeof COUNTERS, number>;

export function newCounts(): Counts {
  return Object.fromEntries(Object.keys({ ...GAUGES, ...COUNTERS }).map((name) => [name, 0])) as Counts;
}

export function instrument(meter: Meter, counts: Counts): void {
  for (const [field, description] of Object.entries({ ...GAUGES, ...COUNTERS })) {
    const name = `mqtt_proxy_${field.replace(/[A-Z]/g, (capital) => `_${capital.toLowerCase()}`)}`;
    const observable =
      field in GAUGES
        ? meter.createObservableGauge(`${name}_current`, { description })
        : meter.createObservableCounter(name, { description });
    observable.addCallback((result) => result.observe(counts[field as keyof Counts]));
  }
}

/** Sets up export for a process. The SDK is loaded only where something is exported or scraped. */

import type { Meter } from '@opentelemetry/api';
import type { Log } from '../host.ts';
import { type Env, SettingError, type SettingList } from '../setting.ts';
import type { Readings } from './readings.ts';
import type { Sdk } from './sdk.ts';

export const TELEMETRY_SETTINGS = {
  otlpEndpointUrl: {
    description: 'an OpenTelemetry collector that takes traces and metrics over HTTP',
    argument: 'url',
    variable: 'OTEL_EXPORTER_OTLP_ENDPOINT',
    parse(text: string): string {
      if (URL.canParse(text) && /^https?:/i.test(text)) return text;
      throw new Error('Expected an http(s):// URL.');
    },
  },
} as const satisfies SettingList;

/** Where one signal goes, by the standard variables. */
export interface Destination {
  url: string;
  headers: string;
  isJson: boolean;
}

function destinationOf(env: Env, signal: 'traces' | 'metrics'): Destination | undefined {
  const name = signal.toUpperCase();
  const setting = (suffix: string): string | undefined =>
    env[`OTEL_EXPORTER_OTLP_${name}_${suffix}`] || env[`OTEL_EXPORTER_OTLP_${suffix}`];
  const base = env.OTEL_EXPORTER_OTLP_ENDPOINT;
  const url = env[`OTEL_EXPORTER_OTLP_${name}_ENDPOINT`] || (base && `${base.replace(/\/$/, '')}/v1/${signal}`);
  if (!url || env.OTEL_SDK_DISABLED?.toLowerCase() === 'true' || env[`OTEL_${name}_EXPORTER`] === 'none')
    return undefined;
  const protocol = setting('PROTOCOL') ?? 'http/protobuf';
  if (protocol !== 'http/protobuf' && protocol !== 'http/json') {
    throw new SettingError('OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json');
  }
  return { url, headers: setting('HEADERS') ?? '', isJson: protocol === 'http/json' };
}

type Instrument = (meter: Meter, readings: Readings) => void;

export class Telemetry {
  private sdk: Sdk | undefined;
  private loading: Promise<Sdk> | undefined;
  private readonly instruments: Instrument[] = [];
  private readonly load: () => Promise<Sdk>;

  private constructor(load: () => Promise<Sdk>) {
    this.load = load;
  }

  static async start(service: string, env: Env, log: Log): Promise<Telemetry> {
    const to = { traces: destinationOf(env, 'traces'), metrics: destinationOf(env, 'metrics') };
    const telemetry = new Telemetry(async () => (await import('./sdk.ts')).startSdk(service, to, env, log));
    if (to.traces || to.metrics) await telemetry.loaded();
    return telemetry;
  }

  /** `make` is called now, or when the SDK is first needed. */
  instrument(make: Instrument): void {
    if (this.sdk) make(this.sdk.meter, this.sdk.readings);
    else this.instruments.push(make);
  }

  /** Every metric, in Prometheus' text format. */
  async scrape(): Promise<string> {
    return (await this.loaded()).scrape();
  }

  /** Sends what is waiting, as a function must before it is frozen. A collector's failure is only logged. */
  async flush(): Promise<void> {
    await this.sdk?.flush();
  }

  private loaded(): Promise<Sdk> {
    this.loading ??= this.load().then((sdk) => {
      this.sdk = sdk;
      for (const make of this.instruments) make(sdk.meter, sdk.readings);
      return sdk;
    });
    return this.loading;
  }
}

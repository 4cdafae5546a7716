import { messageOf } from '../../../core/host.ts';
import type { Parts } from '../parts.ts';
import type { BridgeConfig } from './config.ts';
import { Relay } from './relay.ts';

const MAX_BACKOFF_MS = 60_000;

/** Keeps a relay to another MQTT broker running, and waits twice as long after each failure in a row. */
export class MqttBridge {
  private readonly parts: Parts;
  private readonly config: BridgeConfig;
  private relay: Relay;
  private timer: NodeJS.Timeout | undefined;
  private failures = 0;

  constructor(parts: Parts, config: BridgeConfig) {
    this.parts = parts;
    this.config = config;
    this.relay = this.connect();
  }

  close(): void {
    this.relay.close();
    clearTimeout(this.timer);
  }

  private connect(): Relay {
    return new Relay(this.parts, this.config, (error) => {
      const { name, initialBackoffMs, successMs } = this.config;
      if (!error) return;
      if (Date.now() - (this.relay.connectedAtMs ?? Number.POSITIVE_INFINITY) >= successMs) this.failures = 0;
      const retryMs = Math.min(initialBackoffMs * 2 ** this.failures++, Math.max(initialBackoffMs, MAX_BACKOFF_MS));
      this.parts.log('warn', 'a bridge is down', { bridge: name, error: messageOf(error), retryMs });
      this.timer = setTimeout(() => {
        this.relay = this.connect();
      }, retryMs);
    });
  }
}

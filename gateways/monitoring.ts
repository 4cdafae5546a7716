/** A gateway's HTTP side: its metrics, its health and, if it has one, its status. */
import { createServer, type Server } from 'node:http';
import { messageOf } from '../core/host.ts';
import type { Telemetry } from '../core/telemetry/telemetry.ts';
import { pathOf } from '../shim/status.ts';

export function monitoringServer(telemetry: Telemetry, metricsPath: string, status?: () => unknown): Server {
  return createServer((request, response) => {
    const answer = (code: number, body: string): void => {
      response.writeHead(code, { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' }).end(body);
    };
    if (pathOf(request) === '/healthz') answer(200, 'alive\n');
    else if (status && pathOf(request) === '/status') {
      response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(status()));
    } else if (pathOf(request) !== metricsPath) answer(404, `try ${metricsPath} or /healthz\n`);
    else {
      telemetry.scrape().then(
        (text) => answer(200, text),
        (error) => answer(500, messageOf(error)),
      );
    }
  });
}

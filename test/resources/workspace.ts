import { join } from 'node:path';
import { ROOT } from '../rig/cache.ts';
import { run } from '../rig/process.ts';
import { WADI } from '../rig/wadi.ts';
import { folder } from '../tools/command.ts';

export const FIXTURES = join(ROOT, 'test/fixtures/resources');

/** A folder that is also the home of the commands run in it, so that no context of this machine is read. */
export function workspace(files: Record<string, string | Uint8Array> = {}) {
  const path = folder(files);
  const wadi = (args: string[], { input = '', env = {} } = {}) =>
    run(process.execPath, [WADI, ...args], {
      cwd: path,
      env: { HOME: path, JIKKOUCONFIG: undefined, ...env },
      check: false,
      input,
    });
  return { path, wadi };
}

export function resource(kind: string, name: string | undefined, spec: object = {}, annotations: object = {}) {
  const group = kind === 'SchemaRegistrySubject' ? 'schemaregistry' : 'kafka';
  return { apiVersion: `${group}.jikkou.io/v1`, kind, metadata: { name, annotations }, spec };
}

export const DELETE = { 'jikkou.io/delete': true };

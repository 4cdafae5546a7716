/** A setting that is refused may hold a secret, and what a server prints as it starts goes to a log. */
import { expect, onTestFinished, test, vi } from 'vitest';
import { withSettings } from '../../cli/flags/settings.ts';
import { createProgram } from '../../cli/program.ts';
import { SETTINGS } from '../../core/settings.ts';
import { tlsOf } from '../../shim/tls.ts';
import { newAuthority } from '../rig/certificates.ts';
import { tempDir } from '../rig/temp.ts';

test.for([
  ['ICEBERG_TOKEN', 'Bearer hidden'],
  ['ICEBERG_CATALOG', 'https://user:hidden@catalog.example/'],
])('a refused %s is named, and its value is not shown', async ([variable, value]) => {
  vi.stubEnv(variable, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const printed: string[] = [];
  const program = createProgram().configureOutput({ outputError: (text) => printed.push(text) });
  withSettings(program.command('serve'), SETTINGS, async () => {});
  await program.parseAsync(['serve'], { from: 'user' }).catch((error) => printed.push(error.message));
  expect(printed.join()).toContain(variable);
  expect(printed.join()).not.toContain('hidden');
});

test('a short key without its PEM lines is not taken for a path and shown', async () => {
  const dir = tempDir();
  onTestFinished(() => dir.remove());
  const { certFile } = await newAuthority(dir.path);
  const settings = { cert: certFile, key: 'hidden'.repeat(30), keyPassphraseFile: undefined };
  expect(() => tlsOf({ host: '127.0.0.1', port: 0, promisesTls: true }, settings)).toThrow(
    /^--key is neither(?!.*hidden)/,
  );
});

/** Subjects, against Wadi's own Confluent-compatible registry. */
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { loadResources, parseResources, parseSettings, Reconciler } from '../../resources/index.ts';
import { startInProcess } from '../rig/wadi.ts';
import { DELETE, FIXTURES, resource, workspace } from './workspace.ts';

const FILE = join(FIXTURES, 'subjects/subjects.yaml');

async function registry(configuration = {}) {
  const wadi = await startInProcess();
  onTestFinished(() => wadi.stop());
  const url = wadi.httpUrl;
  const reconciler = new Reconciler({ brokers: [], registry: { url }, settings: parseSettings(configuration) });
  return {
    url,
    reconciler,
    apply: async (...documents: object[]) => (await reconciler.apply(parseResources(documents))).summary,
    read: async (path: string): Promise<any> => (await fetch(url + path)).json(),
  };
}

function subject(fields: object[], spec = {}, annotations = {}) {
  const schema = JSON.stringify({ type: 'record', name: 'R', fields });
  return resource('SchemaRegistrySubject', 's', { schema, ...spec }, annotations);
}

const id = { name: 'id', type: 'long' };

test('subjects are registered after what they refer to, and an export reproduces them', async () => {
  const [first, second] = [await registry(), await registry()];
  const { wadi } = workspace();
  expect((await wadi(['apply', '-f', FILE, '--schema-registry', first.url])).stdout).toContain('ok : 0, created : 2');
  expect((await first.reconciler.apply(await loadResources({ files: [FILE] }))).summary.ok).toBe(2);
  expect(await first.read('/config/shop%2Forders-value')).toMatchObject({ compatibilityLevel: 'FULL' });

  const { stdout } = await wadi(['get', 'schemaregistry', 'subjects', '--schema-registry', first.url]);
  await wadi(['apply', '-f', '-', '--schema-registry', second.url], { input: stdout });
  const copied = await second.reconciler.get('SchemaRegistrySubject');
  expect(copied).toEqual(await first.reconciler.get('SchemaRegistrySubject'));
  expect(copied[1].spec.schema).toContain('Mailed as {{ total }}');

  const doomed = await loadResources({ files: [FILE], annotations: DELETE });
  expect((await first.reconciler.apply(doomed)).summary).toMatchObject({ deleted: 2, failed: 0 });
  expect(await first.read('/subjects')).toEqual([]);
});

test("a registry's log-in comes from flags, and a broker's folder of schemas is not taken for its address", async () => {
  const server = await startInProcess({ AUTHENTICATION: 'true', WADI_ADMIN_PASSWORD: 'a-long-password' });
  onTestFinished(() => server.stop());
  const { wadi } = workspace({ secret: 'a-long-password\n' });
  const env = { SCHEMA_REGISTRY: 'file://./schemas', JIKKOU_DEFAULT_SCHEMA_REGISTRY_URL: server.httpUrl };
  const login = ['--schema-registry-username', 'admin', '--schema-registry-password-file', 'secret'];
  expect((await wadi(['apply', '-f', FILE], { env })).stderr).toContain('answered 401');
  expect((await wadi(['apply', '-f', FILE, ...login], { env })).stdout).toContain('created : 2');
});

test('an incompatible schema fails, unless the level is lowered with it', async () => {
  const { apply, read } = await registry();
  await apply(subject([id]));
  const incompatible = [id, { name: 'more', type: 'long' }];
  expect(await apply(subject(incompatible))).toMatchObject({ failed: 1 });
  expect(await apply(subject(incompatible, { compatibilityLevel: 'NONE' }))).toMatchObject({ altered: 1 });
  expect(await apply(subject([id]))).toMatchObject({ ok: 1 });
  expect(await read('/subjects/s/versions')).toEqual([1, 2]);
});

test('the compatibility validation stops the whole run', async () => {
  const { apply, read } = await registry({ validations: [{ name: 'safe', type: 'SchemaCompatibilityValidation' }] });
  await apply(subject([id]));
  const other = resource('SchemaRegistrySubject', 'other', { schema: '"long"' });
  await expect(apply(other, subject([{ ...id, type: 'string' }]))).rejects.toThrow(
    "- safe: subject 's' is not compatible",
  );
  expect(await read('/subjects')).toEqual(['s']);
});

test('by fingerprint, a new doc is no change', async () => {
  const { apply } = await registry();
  await apply(subject([id]));
  const documented = [{ ...id, doc: 'The id' }];
  const byFingerprint = { 'schemaregistry.jikkou.io/use-canonical-fingerprint': true };
  expect(await apply(subject(documented, {}, byFingerprint))).toMatchObject({ ok: 1 });
  expect(await apply(subject(documented))).toMatchObject({ altered: 1 });
});

test.each([
  ['PROTOBUF', 'syntax = "proto3";\n// A note\nmessage M {   int64 id = 1; }'],
  ['JSON', '{ "type": "object",\n "properties": { "id": { "type": "integer" } } }'],
])('a %s subject is applied once, and can be deleted for good', async (schemaType, schema) => {
  const { apply, read } = await registry();
  const declared = (annotations = {}) => resource('SchemaRegistrySubject', 's', { schemaType, schema }, annotations);
  expect([await apply(declared()), await apply(declared())]).toMatchObject([{ created: 1 }, { ok: 1 }]);
  expect(await apply(declared({ ...DELETE, 'schemaregistry.jikkou.io/permanent-delete': true }))).toMatchObject({
    deleted: 1,
  });
  expect(await read('/subjects?deleted=true')).toEqual([]);
});

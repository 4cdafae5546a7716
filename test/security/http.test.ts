/** Every HTTP route, the right that it needs, and what a caller without it is told. */
import { request } from 'undici';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { CALL_PATH, MAINTAIN_PATH } from '../../core/bundle/http.ts';
import { lakeRoutes } from '../../core/lake/http.ts';
import { catalogRoutes } from '../../core/lake/iceberg/routes.ts';
import { registryApp } from '../../core/registry/routes/app.ts';
import { registryRoutes } from '../../core/registry/routes/mount.ts';
import { restApp } from '../../core/rest/app.ts';
import { restRoutes } from '../../core/rest/mount.ts';
import { memoryBlobs } from '../../core/storage/engines/memory.ts';
import { createApp } from '../../functions/app.ts';
import { rigFor } from '../broker/rig.ts';
import { type IdentityProvider, startIdentityProvider } from '../rig/identity-provider.ts';
import { until } from '../rig/until.ts';
import { SECRET, startInProcess } from '../rig/wadi.ts';
import { ADMIN, ADMIN_PASSWORD, DENY, open, PASSWORD, type Right, SECURED, securedRig, type User } from './rig.ts';

/** The right on the topic, or on the cluster where it says so, and the status without it. 200 means an empty listing. */
type Rule = [right: string, refusal: number, body?: object] | 'any user';

const SCHEMA = { schema: '{"type":"record","name":"R","fields":[{"name":"hidden_field","type":"int"}]}' };
const RECORDS = { records: [{ value: 'eA==' }] };
const TABLES = '/v1/namespaces/:namespace/tables';
const VERSION = '/subjects/:subject/versions/:version';

/** Those that delete come last. */
const RULES: Record<string, Rule> = {
  'GET /topics': ['Describe', 200],
  'POST /topics/:topic': ['Write', 403, RECORDS],
  'POST /topics/:topic/partitions/:partition': ['Write', 403, RECORDS],
  'GET /topics/:topic/partitions/:partition/messages': ['Read', 403],
  'GET /topics/:topic/partitions/:partition/records': ['Read', 403],
  'GET /v3/clusters': 'any user',
  'POST /v3/clusters/:cluster/topics/:topic/records': ['Write', 403, { value: { type: 'STRING', data: 'x' } }],

  'GET /v1/config': 'any user',
  'GET /v1/namespaces': 'any user',
  'GET /v1/namespaces/:namespace': 'any user',
  [`GET ${TABLES}`]: ['Describe', 200],
  [`GET ${TABLES}/:table`]: ['Describe', 404],
  [`POST ${TABLES}/:table/metrics`]: 'any user',

  'GET /contexts': 'any user',
  'GET /schemas/types': 'any user',
  'GET /schemas': ['Describe', 200],
  'GET /schemas/ids/:id': ['Describe', 404],
  'GET /schemas/ids/:id/schema': ['Describe', 404],
  'GET /schemas/ids/:id/subjects': ['Describe', 404],
  'GET /schemas/ids/:id/versions': ['Describe', 404],
  'GET /schemas/guids/:guid': ['Describe', 404],
  'GET /subjects': ['Describe', 200],
  'POST /subjects/:subject': ['Describe', 403, SCHEMA],
  'GET /subjects/:subject/metadata': ['Describe', 403],
  'GET /subjects/:subject/versions': ['Describe', 403],
  'POST /subjects/:subject/versions': ['Write', 403, SCHEMA],
  [`GET ${VERSION}`]: ['Describe', 403],
  [`GET ${VERSION}/schema`]: ['Describe', 403],
  [`GET ${VERSION}/referencedby`]: ['Describe', 403],
  'POST /compatibility/subjects/:subject/versions': ['Describe', 403, SCHEMA],
  [`POST /compatibility${VERSION}`]: ['Describe', 403, SCHEMA],
  ...Object.fromEntries(
    Object.entries({ config: { compatibility: 'FULL' }, mode: { mode: 'READWRITE' } }).flatMap(([root, body]) => [
      [`PUT /${root}/:subject`, ['AlterConfigs', 403, body]],
      [`GET /${root}/:subject`, ['Describe', 403]],
      [`DELETE /${root}/:subject`, ['AlterConfigs', 403]],
      [`PUT /${root}`, ['AlterConfigs Cluster', 403, body]],
      [`GET /${root}`, ['DescribeConfigs Cluster', 403]],
      [`DELETE /${root}`, ['AlterConfigs Cluster', 403]],
    ]),
  ),
  [`DELETE ${VERSION}`]: ['Delete', 403],
  'DELETE /subjects/:subject': ['Delete', 403],
};

const basic = (user: string, password = PASSWORD) => `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
const AS_ADMIN = basic('admin', ADMIN_PASSWORD);

let provider: IdentityProvider;
let wadi: Awaited<ReturnType<typeof startInProcess>>;
let admin: User;
const real: Record<string, string> = { topic: 'secret', table: 'secret', subject: 'secret-value', id: '1', guid: '' };
const absent = {
  topic: 'absent',
  table: 'absent',
  subject: 'absent-value',
  id: '9',
  guid: '00000000-0000-0000-0000-000000000000',
};

async function ask(route: string, authorization?: string, body?: object, names: object = real) {
  const [method, pattern] = route.split(' ');
  const values = { partition: '0', version: '1', cluster: 'wadi', namespace: 'wadi', ...names };
  const path = pattern.replace(/:(\w+)/g, (_, name) => values[name]);
  const headers = { 'content-type': 'application/json', ...(authorization && { authorization }) };
  const query = /messages|\d\/records/.test(path) ? '?offset=0' : '';
  const response = await fetch(wadi.httpUrl + path + query, { method, headers, body: body && JSON.stringify(body) });
  return { status: response.status, text: await response.text() };
}

beforeAll(async () => {
  provider = await startIdentityProvider();
  wadi = await startInProcess({ ...SECURED, ...provider.env, LAKE: 'iceberg', LAKE_INTERVAL: '1ms' });
  admin = await open(wadi.address, ADMIN);
  await admin.createTopic('secret', 1, [{ name: 'wadi.lake', value: 'true' }]);
  await admin.produce('secret', ['hidden_record']);
  await until('the table', async () => (await ask(`GET ${TABLES}/:table`, AS_ADMIN)).status === 200);
  real.guid = JSON.parse((await ask('POST /subjects/:subject/versions', AS_ADMIN, SCHEMA)).text).guid;
  await admin.addUsers(['nobody']);
});
afterAll(async () => {
  await wadi?.stop();
  provider?.stop();
});

test('every route has a rule here', () => {
  const routesOf = (...apps) =>
    apps
      .flatMap(({ routes }) => routes)
      .flatMap(({ method, path }) =>
        path.endsWith('?')
          ? [`${method} ${path.slice(0, -1)}`, `${method} ${path.replace(/\/:\w+\?$/, '')}`]
          : `${method} ${path}`,
      );
  const mounts = routesOf(registryRoutes, restRoutes, lakeRoutes);
  const own = routesOf(createApp({ cluster: () => wadi.cluster, secret: SECRET })).filter(
    (route) => !mounts.includes(route),
  );
  expect(new Set(own)).toEqual(new Set(['ALL /*', `POST ${CALL_PATH}`, `POST ${MAINTAIN_PATH}`]));
  const served = routesOf(
    registryApp,
    restApp,
    catalogRoutes(memoryBlobs(), 'wadi', () => true),
  );
  expect(served.filter((route) => !route.endsWith('*')).sort()).toEqual(Object.keys(RULES).sort());
  expect(
    mounts.map((route) => route.split('/')[1]).filter((root) => !served.some((route) => route.includes(` /${root}`))),
  ).toEqual(['associations']);
});

test.for(Object.entries(RULES))('%s', async ([route, rule]) => {
  const [right, refusal, body] = rule === 'any user' ? [] : rule;
  expect((await ask(route, undefined, body)).status).toBe(401);
  const refused = await ask(route, basic('nobody'), body);
  expect(refused.text).not.toContain('hidden');
  if (!route.includes(':')) expect(refused.text).not.toContain('secret');
  if (!right) return expect(refused.status).toBeLessThan(300);
  expect(refused.status).toBe(refusal);
  const aboutNothing = await ask(route, basic('nobody'), body, absent);
  expect(refused.text.replaceAll('secret', 'absent')).toBe(aboutNothing.text);

  const [operation, type = 'Topic'] = right.split(' ');
  const holder = `Bearer ${await provider.token(route)}`;
  if (operation !== 'Describe') {
    await admin.allow(route, [
      ['Describe', 'Topic', 'secret'],
      ['Describe', 'Cluster'],
    ]);
    expect((await ask(route, holder, body)).status).toBe(403);
  }
  await admin.allow(route, [[operation, type, type === 'Topic' ? 'secret' : undefined] as Right]);
  const allowed = await ask(route, holder, body);
  expect([401, 403]).not.toContain(allowed.status);
  expect(allowed.text).not.toBe(refused.text);
});

test("one topic's producer cannot use, or refer to, another's schemas", async () => {
  const { id } = JSON.parse((await ask('POST /subjects/theirs-value/versions', AS_ADMIN, SCHEMA)).text);
  await admin.createTopic('mine');
  await admin.addUsers(['writer']);
  await admin.allow('writer', [['All', 'Topic', 'mine']]);
  const produce = async (value) => {
    const body = { value: { ...value, data: { hidden_field: 1 } } };
    return JSON.parse((await ask('POST /v3/clusters/wadi/topics/mine/records', basic('writer'), body)).text).error_code;
  };
  expect(await produce({ subject: 'theirs-value' })).toBe(40301);
  expect(await produce({ subject: 'theirs-value', type: 'AVRO', ...SCHEMA })).toBe(40301);
  expect(await produce({ schema_id: id })).toBe(400);
  const referring = { schema: '["R"]', references: [{ name: 'R', subject: 'theirs-value', version: 1 }] };
  expect((await ask('POST /subjects/mine-key/versions', basic('writer'), referring)).status).toBe(403);
  expect(await produce({ type: 'AVRO', ...SCHEMA })).toBe(200);
});

test("import mode, in which a subject can use up the whole registry's ids, is not one topic's to set", async () => {
  await admin.addUsers(['importer']);
  await admin.allow('importer', [['All', 'Topic', 'imported']]);
  const setMode = async () => (await ask('PUT /mode/imported-value', basic('importer'), { mode: 'import' })).status;
  expect(await setMode()).toBe(403);
  expect((await ask('GET /mode/imported-value', basic('importer'))).status).toBe(404);
  await admin.allow('importer', [['AlterConfigs', 'Cluster']]);
  expect(await setMode()).toBe(200);
});

test('wrong, expired and revoked credentials are refused, and so is a denied host', async () => {
  await admin.addUsers(['alice']);
  await admin.allow('alice', [['Describe', 'Topic', 'secret']]);
  expect((await ask('GET /topics', basic('alice'))).text).toBe('["secret"]');
  await admin.allow('alice', [['All', 'Topic', '*']], { ...DENY, host: '127.0.0.0/8' });
  expect((await ask('GET /topics', basic('alice'))).text).toBe('[]');
  await admin.addUsers(['alice'], null);
  const expired = `Bearer ${await provider.token('alice', -1)}`;
  for (const header of [basic('alice'), basic('admin'), expired, `Bearer ${SECRET}`, 'Basic !', 'Digest x']) {
    expect((await ask('GET /topics', header)).status, header).toBe(401);
  }
});

describe('a deployed function', () => {
  test('is closed until a user exists, at no cost in store requests, even with authentication off', async (context) => {
    const { instance, requests, reset, shim, pass } = await rigFor(context);
    const cluster = instance();
    const app = createApp({ cluster: () => cluster, secret: SECRET });
    const status = async (path: string, authorization = '', method = 'GET') =>
      (
        await app.request(path, {
          method,
          headers: { authorization, 'content-type': 'application/json' },
          body: method === 'GET' ? undefined : JSON.stringify(RECORDS),
        })
      ).status;
    reset();
    expect([await status('/topics'), await status('/topics/t', '', 'POST'), await status('/anything')]).toEqual([
      401, 401, 401,
    ]);
    expect(requests).toEqual([]);
    expect(await status('/topics', basic('alice'))).toBe(401);

    const anyone = await open(shim.address);
    await anyone.addUsers(['alice']);
    expect([await status('/topics', basic('alice')), await status('/topics/t', basic('alice'), 'POST')]).toEqual([
      200, 403,
    ]);
    for (const path of [CALL_PATH, MAINTAIN_PATH])
      expect([400, 401]).toContain(await status(path, basic('alice'), 'POST'));
    await anyone.addUsers(['alice'], null);
    await pass(1000);
    expect(await status('/contexts', basic('alice'))).toBe(401);
  });

  test('reads the store for only so many wrong passwords, even ones too long to check', async (context) => {
    const { instance, requests, reset } = await rigFor(context);
    const cluster = instance();
    const app = createApp({ cluster: () => cluster });
    const headers = { authorization: `Basic ${btoa(`alice:${'x'.repeat(5000)}`)}` };
    const status = async () => (await app.request('/topics', { headers })).status;
    expect(await status()).toBe(401);
    const nowMs = cluster.host.now();
    vi.spyOn(cluster.host, 'now').mockReturnValue(nowMs);
    for (let count = 0; count < 100; count++) await status();
    reset();
    expect([await status(), requests]).toEqual([429, []]);
  });

  test('cannot be opened while authentication is on', async (context) => {
    const { cluster } = await securedRig(context, { ALLOW_UNAUTHENTICATED_HTTP: 'true' });
    expect((await createApp({ cluster: () => cluster, openTo: 'anyone' }).request('/topics')).status).toBe(401);
  });
});

test('a local broker does not answer a web page that points its own name at it', async (context) => {
  const { cluster } = await rigFor(context);
  const app = createApp({ cluster: () => cluster, openTo: 'local' });
  const hosts = ['127.0.0.1', '[::1]', 'localhost', 'wadi', 'host.docker.internal', 'page.example'];
  const statuses = await Promise.all(
    hosts.map(async (host) => (await app.request(`http://${host}:8081/topics`)).status),
  );
  expect(statuses).toEqual([200, 200, 200, 200, 200, 403]);
});

test('nor does it show such a page its metrics', async (context) => {
  const { httpUrl, stop } = await startInProcess();
  context.onTestFinished(stop);
  const status = async (path: string, host: string) =>
    (await request(httpUrl + path, { headers: { host } })).statusCode;
  expect(await status('/metrics', 'localhost:8081')).toBe(200);
  expect(await status('/metrics', 'page.example:8081')).toBe(403);
  expect(await status('/healthz', 'page.example:8081')).toBe(200);
});

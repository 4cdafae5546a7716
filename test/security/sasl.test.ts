import { generateKeyPair } from 'jose';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import type { Sasl } from '../../client/config.ts';
import { authenticate } from '../../client/sasl.ts';
import { ErrorCode } from '../../core/protocol/errors.ts';
import { decodeResponse } from '../../core/protocol/frames.ts';
import { AlterUserScramCredentials } from '../../core/protocol/messages/alter-user-scram-credentials.ts';
import { ApiVersions } from '../../core/protocol/messages/api-versions.ts';
import { DescribeUserScramCredentials } from '../../core/protocol/messages/describe-user-scram-credentials.ts';
import { Fetch } from '../../core/protocol/messages/fetch.ts';
import { Metadata } from '../../core/protocol/messages/metadata.ts';
import { SaslAuthenticate } from '../../core/protocol/messages/sasl-authenticate.ts';
import { SaslHandshake } from '../../core/protocol/messages/sasl-handshake.ts';
import { BusyError, checkPassword } from '../../core/security/passwords.ts';
import { readSettings } from '../../core/settings.ts';
import { HOUR, rigFor } from '../broker/rig.ts';
import { type IdentityProvider, startIdentityProvider } from '../rig/identity-provider.ts';
import { ADMIN_PASSWORD, as, errorsIn, PASSWORD, rawSocket, securedRig } from './rig.ts';

const FAILED = { code: ErrorCode.SASL_AUTHENTICATION_FAILED };
const CLOSED = /closed the connection|connection reset/;
const TOPICS = { topics: null };
const bearer = (token: Promise<string>): Sasl => ({ mechanism: 'OAUTHBEARER', token: () => token });

describe.for(['SCRAM-SHA-256', 'SCRAM-SHA-512', 'PLAIN'])('%s', (mechanism) => {
  const stored = mechanism === 'PLAIN' ? 'SCRAM-SHA-256' : mechanism;

  test('takes only the right password, on a new instance for every step', async (context) => {
    const { admin, logIn } = await securedRig(context, {}, { isCold: true });
    await admin.addUsers(['a=b,c é'], PASSWORD, stored);
    await (await logIn(as('a=b,c é', PASSWORD, mechanism))).must(Metadata, TOPICS);
    await (await logIn(as('admin', ADMIN_PASSWORD, mechanism))).createTopic('t');
    const attempts = [as('a=b,c é', 'wrong', mechanism), as('admin', PASSWORD, mechanism), as('x', 'y', mechanism)];
    const refusals = await Promise.all(attempts.map((sasl) => logIn(sasl).catch((error) => error)));
    for (const refusal of refusals) expect(refusal).toMatchObject({ ...FAILED, message: refusals[0].message });
  });

  test.for([
    ['deleted', null],
    ['changed', 'another password'],
  ])('a password that is %s ends its sessions, their leases and their waits', async ([, password], context) => {
    const { admin, logIn } = await securedRig(context);
    await admin.createTopic('t');
    await admin.addUsers(['alice'], PASSWORD, stored);
    await admin.allow('alice', [['Read', 'Topic', 't']]);
    const [leasing, waiting, greeting] = await Promise.all(
      [1, 2, 3].map(() => logIn(as('alice', PASSWORD, mechanism))),
    );
    const topics = [{ topic: 't', partitions: [{}] }];
    const ended = waiting.request(Fetch, { topics, minBytes: 1, maxWaitMs: HOUR }, 12).catch((error) => error);
    await leasing.must(Metadata, TOPICS);
    await admin.addUsers(['alice'], password, stored);
    await expect(leasing.request(Metadata, TOPICS)).rejects.toThrow(CLOSED);
    await expect(greeting.request(ApiVersions, {}, 0)).rejects.toThrow(CLOSED);
    expect((await ended).message).toMatch(CLOSED);
    await expect(logIn(as('alice', PASSWORD, mechanism))).rejects.toMatchObject(FAILED);
  });
});

describe('SCRAM', () => {
  async function challenge(address, message: string) {
    const raw = await rawSocket(address);
    raw.send(SaslHandshake, 1, { mechanism: 'SCRAM-SHA-512' });
    await raw.next();
    raw.send(SaslAuthenticate, 1, { authBytes: Buffer.from(message) });
    const { body } = decodeResponse(SaslAuthenticate, 1, await raw.next());
    return { ...body, text: Buffer.from(body.authBytes).toString() };
  }

  test('gives an unknown user a steady salt, and every log-in a new nonce', async (context) => {
    const { shim } = await securedRig(context, {}, { isCold: true });
    const ask = async (name) => (await challenge(shim.address, `n,,n=${name},r=abc`)).text.split(',');
    const [first, second, other] = [await ask('ghost'), await ask('ghost'), await ask('other')];
    expect(first.slice(1)).toEqual([second[1], 'i=8192']);
    expect(first[0]).not.toBe(second[0]);
    expect(first[1]).not.toBe(other[1]);
  });

  test('refuses what is malformed, channel binding, and acting as another', async (context) => {
    const { shim } = await securedRig(context);
    for (const message of ['', 'n,,n=admin', 'p=tls-unique,,n=admin,r=a', 'n,a=admin,n=x,r=a', 'n,,m=x,n=admin,r=a']) {
      expect((await challenge(shim.address, message)).errorCode, message).toBe(FAILED.code);
    }
  });

  test('a log-in that was overheard cannot be replayed', async (context) => {
    const { logIn, shim } = await securedRig(context);
    const { request } = await logIn();
    const overheard: Uint8Array[] = [];
    const send = (api, body) => {
      if (body.authBytes) overheard.push(body.authBytes);
      return request(api, body);
    };
    await authenticate(send, as('admin', ADMIN_PASSWORD), shim.address);
    const converse = async (exchange) => {
      for (const message of overheard) await exchange(message);
    };
    await expect(logIn({ mechanism: 'SCRAM-SHA-512', converse })).rejects.toMatchObject(FAILED);
  });
});

test('after a handshake of version 0, messages are bare', async (context) => {
  const { shim } = await securedRig(context);
  async function bare(sasl: Sasl) {
    const raw = await rawSocket(shim.address);
    const send: any = async (api, body) => {
      if (api === SaslHandshake) raw.send(api, 0, body);
      else raw.socket.write(Buffer.concat([Buffer.of(0, 0, 0, body.authBytes.length), body.authBytes]));
      const authBytes = await Promise.race([raw.next(), raw.closed.then(() => Promise.reject(new Error('closed')))]);
      return { errorCode: 0, authBytes };
    };
    await authenticate(send, sasl, shim.address);
    raw.send(Metadata, 4, TOPICS);
    return decodeResponse(Metadata, 4, await raw.next()).body.brokers;
  }
  expect(await bare(as('admin', ADMIN_PASSWORD))).toHaveLength(1);
  await expect(bare(as('admin', 'wrong'))).rejects.toThrow('closed');
});

test('steps out of turn, and mechanisms that are off, are refused', async (context) => {
  const { logIn } = await securedRig(context, { SASL_MECHANISMS: 'scram-sha-512' });
  await expect(logIn(as('admin', ADMIN_PASSWORD, 'PLAIN'))).rejects.toThrow('it offers SCRAM-SHA-512');
  const early = await logIn();
  expect(errorsIn(await early.request(SaslAuthenticate, {}))).toEqual([ErrorCode.ILLEGAL_SASL_STATE]);
  const halfway = await logIn();
  await halfway.must(SaslHandshake, { mechanism: 'SCRAM-SHA-512' });
  await halfway.must(SaslAuthenticate, { authBytes: Buffer.from('n,,n=admin,r=abc') });
  await expect(halfway.request(Metadata, TOPICS)).rejects.toThrow(CLOSED);
  const open = await rigFor(context);
  expect(errorsIn(await open.client.request(SaslHandshake, { mechanism: 'PLAIN' }))).toEqual([
    ErrorCode.ILLEGAL_SASL_STATE,
  ]);
});

test('a session ends on time unless the same user logs in again', async (context) => {
  const { admin, logIn, pass, shim } = await securedRig(context, { SESSION_LIFETIME: '1h' });
  await admin.addUsers(['alice']);
  const [renewing, lapsing, changing] = await Promise.all([1, 2, 3].map(() => logIn(as('alice'))));
  await pass(HOUR / 2);
  expect(await authenticate(renewing.request, as('alice'), shim.address)).toBe(HOUR);
  await expect(authenticate(changing.request, as('admin', ADMIN_PASSWORD), shim.address)).rejects.toMatchObject(FAILED);
  await pass(HOUR / 2);
  await renewing.must(Metadata, TOPICS);
  await expect(lapsing.request(Metadata, TOPICS)).rejects.toThrow(CLOSED);
});

test('no lease outlasts its session', async (context) => {
  const { shim, logIn } = await securedRig(context, { SESSION_LIFETIME: '1h' });
  const leases: number[] = [];
  const { must } = await logIn(as('admin', ADMIN_PASSWORD));
  shim.send = async (call, deliver) => {
    const reply = await deliver(call);
    leases.push(...reply.outcomes.map(({ leaseMs }) => leaseMs));
    return reply;
  };
  await must(Metadata, TOPICS);
  expect(leases[0]).toBeGreaterThan(0);
  expect(leases[0]).toBeLessThanOrEqual(HOUR);
});

test('passwords are salted at a bounded rate, and one that is known needs no salting', async (context) => {
  const { cluster } = await securedRig(context);
  const check = (password) => checkPassword(cluster, cluster.view(), 'admin', password).catch((error) => error);
  await check(ADMIN_PASSWORD);
  const results = await Promise.all([...Array.from({ length: 400 }, (_, at) => `${at}`), ADMIN_PASSWORD].map(check));
  expect(results.filter((result) => result instanceof BusyError).length).toBeGreaterThan(200);
  expect(results.at(-1)).toMatchObject({ user: 'admin' });
});

test('users are described and altered with the codes of Kafka', async (context) => {
  const { admin } = await securedRig(context);
  const good = { mechanism: 1, iterations: 4096, salt: Buffer.of(1), saltedPassword: Buffer.alloc(32) };
  const upsertions = [
    { ...good, name: 'fine' },
    { ...good, name: '' },
    { ...good, name: 'few', iterations: 4095 },
    { ...good, name: 'many', iterations: 16_385 },
    { ...good, name: 'odd', mechanism: 9 },
    { ...good, name: 'short', mechanism: 2 },
    { ...good, name: 'twice' },
    { ...good, name: 'twice' },
  ];
  const deletions = ['absent', 'absent'].map((name) => ({ name, mechanism: 1 }));
  const { results } = await admin.request(AlterUserScramCredentials, { upsertions, deletions });
  const codes = { fine: 0, '': 93, few: 93, many: 93, odd: 33, short: 93, twice: 92, absent: 91 };
  expect(Object.fromEntries(results.map(({ user, errorCode }) => [user, errorCode]))).toEqual(codes);
  expect((await admin.must(DescribeUserScramCredentials, { users: null })).results).toMatchObject([
    { user: 'fine', credentialInfos: [{ mechanism: 1, iterations: 4096 }] },
  ]);
  const users = ['absent', 'fine', 'fine'].map((name) => ({ name }));
  expect(errorsIn(await admin.request(DescribeUserScramCredentials, { users }))).toEqual([91, 92]);
});

describe('OAUTHBEARER', () => {
  let provider: IdentityProvider;
  beforeAll(async () => {
    provider = await startIdentityProvider();
  });
  afterAll(() => provider.stop());

  test('takes only a live token of the issuer, for the audience, and asks for the keys once', async (context) => {
    const { logIn, logs } = await securedRig(context, { ...provider.env, SUPER_USERS: 'User:root' });
    provider.keyRequests = 0;
    await (await logIn(bearer(provider.token('root')))).createTopic('t');
    const good = await provider.token('root');
    const unsigned = `${Buffer.from('{"alg":"none"}').toString('base64url')}.${good.split('.')[1]}.`;
    const bad = [
      provider.token('root', -1),
      provider.token('root', 60, { exp: undefined }),
      provider.token('root', 60, { nbf: Date.now() / 1000 + 600 }),
      provider.token('root', 60, { iss: 'https://other.example' }),
      provider.token('root', 60, { aud: 'other' }),
      provider.token(''),
      provider.token('root', 60, {}, (await generateKeyPair('ES256')).privateKey),
      provider.token('root', 60, {}, undefined, { kid: 'unknown' }),
      provider.token('root', 60, {}, Buffer.alloc(32), { alg: 'HS256' }),
      Promise.resolve(unsigned),
      Promise.resolve('nonsense'),
    ];
    for (const [at, token] of bad.entries()) await expect(logIn(bearer(token)), `${at}`).rejects.toMatchObject(FAILED);
    expect(provider.keyRequests).toBeLessThanOrEqual(2);
    expect(logs.join()).not.toContain('eyJ');
  });

  test('a session ends with its token, and a token does not make the administrator', async (context) => {
    const { logIn, pass } = await securedRig(context, provider.env);
    const user = await logIn(bearer(provider.token('admin')));
    await expect(user.createTopic('t')).rejects.toThrow(`${ErrorCode.TOPIC_AUTHORIZATION_FAILED}`);
    await pass(HOUR);
    await expect(user.createTopic('t')).rejects.toThrow(CLOSED);
  });

  test('when the keys cannot be had, a client is told nothing final', async (context) => {
    const { logIn } = await securedRig(context, provider.env);
    provider.isDown = true;
    await expect(logIn(bearer(provider.token('alice')))).rejects.toThrow(CLOSED);
    provider.isDown = false;
    await logIn(bearer(provider.token('alice')));
  });
});

test.for([
  [{ OAUTH_JWKS_URL: 'https://issuer.example/keys' }, 'needs all of'],
  [{ SASL_MECHANISMS: 'OAUTHBEARER' }, 'needs all of'],
  [{ OAUTH_JWKS_URL: 'http://issuer.example/keys' }, 'Expected an https:// URL'],
  [{ SASL_MECHANISMS: 'GSSAPI' }, 'Expected one of'],
  [{ WADI_ADMIN_PASSWORD: 'short' }, /^WADI_ADMIN_PASSWORD: Expected 12 or more characters.$/],
] as const)('the settings %o are refused', ([env, message]) => {
  expect(() => readSettings(env)).toThrow(message);
});

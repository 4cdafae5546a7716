import { createPrivateKey } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import { Agent, fetch } from 'undici';
import { afterAll, expect, test, vi } from 'vitest';
import { Metadata } from '../../core/protocol/messages/metadata.ts';
import { handshaker, MAX_LARGE_BUFFERS } from '../../shim/handshakes.ts';
import { bind } from '../../shim/listener.ts';
import { newAuthority } from '../rig/certificates.ts';
import { run } from '../rig/process.ts';
import { tempDir } from '../rig/temp.ts';
import { startInProcess, WADI } from '../rig/wadi.ts';
import { ADMIN, as, errorsIn, open, PASSWORD, rawSocket, SECURED } from './rig.ts';

const folder = tempDir();
afterAll(() => folder.remove());

const authority = newAuthority(folder.path);
const middle = authority.issue('CN=Middle', { isAuthority: true });
const server = middle.issue('CN=localhost');
const chain = server.cert + middle.cert;
const encrypted = createPrivateKey(server.key).export({
  type: 'pkcs8',
  format: 'pem',
  cipher: 'aes-256-cbc',
  passphrase: 'open sesame',
}) as string;
const tls = { ca: authority.cert };

let fileCount = 0;
function file(text: string): string {
  const path = join(folder.path, `${fileCount++}.pem`);
  writeFileSync(path, text);
  return path;
}

async function started(context, env) {
  const wadi = await startInProcess(env);
  context.onTestFinished(() => wadi.stop());
  return wadi;
}

test.for([
  ['two files', { TLS_CERT: file(chain), TLS_KEY: server.keyFile }],
  [
    'one bundle, key first, with a BOM and a remark',
    { TLS_CERT: file(`\uFEFFBag Attributes\n${server.key}\n${chain}`) },
  ],
  [
    'an encrypted key',
    { TLS_CERT: file(chain), TLS_KEY: file(encrypted), TLS_KEY_PASSPHRASE_FILE: file('open sesame\r\n') },
  ],
  ['the text itself', { TLS_CERT: chain.replace(/\r?\n/g, '\\n'), TLS_KEY: server.key }],
] as const)('both listeners serve TLS and nothing else, from %s', async ([, env], context) => {
  const wadi = await started(context, env);
  await (await open(wadi.address, undefined, { tls })).createTopic('t');
  const dispatcher = new Agent({ connect: tls });
  expect(await (await fetch(`${wadi.httpUrl.replace('http', 'https')}/topics`, { dispatcher })).json()).toEqual(['t']);
  await expect(open(wadi.address)).rejects.toThrow();
  await expect(fetch(`${wadi.httpUrl}/topics`)).rejects.toThrow();
});

const expired = middle.issue('CN=localhost', { validForDays: -1 });
const whole = file(chain + server.key);

test.for([
  [{ TLS_CERT: join(folder.path, 'absent') }, 'no such file'],
  [{ TLS_CERT: file('') }, 'holds no PEM certificate'],
  [{ TLS_CERT: server.certFile }, 'given without --key'],
  [{ TLS_KEY: server.keyFile }, 'need --cert'],
  [{ TLS_CERT: server.certFile, TLS_KEY: authority.keyFile }, "not the first certificate's"],
  [{ TLS_CERT: file(chain.replace(/\nMII./, '\nAAAA')), TLS_KEY: server.keyFile }, 'damaged certificate'],
  [{ TLS_CERT: server.certFile, TLS_KEY: file(encrypted) }, 'give --key-passphrase-file'],
  [{ TLS_CERT: server.certFile, TLS_KEY: file(encrypted), TLS_KEY_PASSPHRASE_FILE: file('no') }, 'passphrase is wrong'],
  [{ TLS_CERT: server.certFile, TLS_KEY: btoa(server.key) }, /^--key is neither a path nor PEM text$/],
  [{ TLS_CERT: expired.certFile, TLS_KEY: expired.keyFile }, 'expired on'],
  [{ LISTENER_URL: 'tls://127.0.0.1:0' }, 'needs --cert'],
  [{ HTTP_URL: 'https://127.0.0.1:0' }, 'needs --cert'],
  [{ TLS_CERT: whole, TLS_CLIENT_CA: authority.certFile }, '--authentication'],
  [{ ...SECURED, TLS_CERT: whole, TLS_CLIENT_CA: file('') }, 'holds no PEM certificate'],
  [{ ...SECURED, TLS_CERT: whole, TLS_REQUIRE_CLIENT_CERT: 'true' }, 'needs --client-ca'],
  // Refused before anything is bound.
  [{ LISTENER_URL: 'tcp://0.0.0.0:0' }, '--allow-unauthenticated'],
  [{ HTTP_URL: 'http://[::]:0' }, '--allow-unauthenticated'],
] as const)('fault %# stops the start', async ([env, message]) => {
  await expect(startInProcess(env)).rejects.toThrow(message);
});

test("a client's certificate logs it in as its subject", async (context) => {
  const env = { ...SECURED, TLS_CERT: whole, TLS_CLIENT_CA: authority.certFile };
  const { address } = await started(context, env);
  const holding = ({ cert, key }) => ({ tls: { ...tls, cert, key } });
  const alice = holding(authority.issue('O=Shop, Inc./CN=alice'));
  const admin = await open(address, ADMIN, { tls });
  await admin.allow('CN=alice,O=Shop\\, Inc.', [['All', 'Topic', 'hers']]);
  const user = await open(address, undefined, alice);
  await expect(user.createTopic('other')).rejects.toThrow('failed with 29');
  await user.createTopic('hers');
  expect((await admin.must(Metadata, { topics: null })).topics).toMatchObject([{ name: 'hers' }, { isInternal: true }]);
  await (await open(address, ADMIN, alice)).createTopic('by-sasl');

  const forged = newAuthority(folder.path).issue('O=Shop, Inc./CN=alice');
  for (const bad of [forged, authority.issue('CN=alice', { validForDays: -1 })]) {
    await expect(open(address, undefined, holding(bad))).rejects.toThrow();
  }
  await expect((await open(address, undefined, { tls })).request(Metadata, {})).rejects.toThrow();

  const strict = await started(context, { ...env, TLS_REQUIRE_CLIENT_CERT: 'true' });
  await expect(open(strict.address, ADMIN, { tls })).rejects.toThrow();
  await open(strict.address, ADMIN, alice);
});

test('a handshake that never ends is cut off, however it dribbles', async (context) => {
  const { address } = await started(context, { TLS_CERT: whole, LOGIN_TIMEOUT: '200ms' });
  const { socket, closed } = await rawSocket(address);
  socket.write(Buffer.of(22, 3, 1, 63, 0));
  const dribble = setInterval(() => socket.write(Buffer.of(1)), 20);
  expect(await closed.finally(() => clearInterval(dribble))).toEqual([]);
});

test('a handshake is not taken for another from the same port of its client', async (context) => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  context.onTestFinished(() => void vi.useRealTimers());
  const take = handshaker({ cert: chain, key: server.key }, 1000, (socket) => socket.write('served'));
  const pair = async (localPort?: number) => {
    const listener = createServer(take);
    const address = await bind(listener, { host: '127.0.0.1', port: 0 });
    const near = connect({ ...address, localAddress: '127.0.0.1', localPort }).on('error', () => {});
    context.onTestFinished(() => void [near.destroy(), listener.close()]);
    const [[far]] = await Promise.all([once(listener, 'connection'), once(near, 'connect')]);
    return { near, far };
  };
  const finishing = await pair();
  const silent = await pair(finishing.near.localPort);
  await once(connectTls({ ...tls, socket: finishing.near, servername: 'localhost' }), 'data');
  vi.advanceTimersByTime(1000);
  expect([finishing.far.destroyed, silent.far.destroyed]).toEqual([false, true]);
});

test('connections that come after a crowd are served alike, from small buffers', async (context) => {
  const { address } = await started(context, { TLS_CERT: whole, LOGIN_TIMEOUT: '10m' });
  const crowd = await Promise.all(Array.from({ length: MAX_LARGE_BUFFERS }, () => rawSocket(address)));
  // These make the hello longer than a small buffer.
  const ALPNProtocols = [...'abcdefgh'].map((letter) => letter.repeat(250));
  for (const more of [{}, { ALPNProtocols }, { maxVersion: 'TLSv1.2' }] as const) {
    const user = await open(address, undefined, { tls: { ...tls, ...more } });
    const { name } = await user.createTopic(`t${Object.keys(more)}`);
    expect(errorsIn(await user.produce(name, ['x'.repeat(900_000)]))).toEqual([]);
  }
  for (const lastWords of ['', '\x16\x03', 'this is not TLS']) {
    const { socket, closed } = await rawSocket(address);
    socket.end(lastWords);
    expect(await closed).toEqual([]);
  }
  for (const { socket } of crowd) socket.destroy();
});

test('the first administrator is made in the store, and a command then speaks TLS and SASL', async (context) => {
  const STORAGE_ENGINE = `file://${folder.path}/data`;
  const wadi = async (args: string, input = PASSWORD) =>
    (await run(process.execPath, [WADI, ...args.split(' ')], { input, env: { WADI_PASSWORD: PASSWORD } })).stdout;
  expect(await wadi(`user create root --storage-engine ${STORAGE_ENGINE}`)).toContain('and may do everything');
  expect(await wadi(`user create second --storage-engine ${STORAGE_ENGINE}`)).not.toContain('everything');
  const { address, bootstrap } = await started(context, { STORAGE_ENGINE, AUTHENTICATION: 'true', TLS_CERT: whole });
  await wadi(`user create third --admin --broker tls://${bootstrap} --tls-ca ${authority.certFile} --username root`);
  await (await open(address, as('third'), { tls })).createTopic('t');
  await expect((await open(address, as('second'), { tls })).createTopic('u')).rejects.toThrow('failed with 29');
  await expect(open(address, ADMIN, { tls })).rejects.toThrow('Authentication failed');
});

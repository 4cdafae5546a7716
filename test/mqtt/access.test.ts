import { writeFileSync } from 'node:fs';
import { join as joinPath } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { readValues } from '../../core/setting.ts';
import { authorizer } from '../../gateways/mqtt/access/rules.ts';
import { MQTT_SETTINGS } from '../../gateways/mqtt/settings.ts';
import { newAuthority } from '../rig/certificates.ts';
import { tempDir } from '../rig/temp.ts';
import { startInProcess } from '../rig/wadi.ts';
import { gatewayOn, join, unique } from './rig.ts';

const HEADER = 'Topic,Action,Condition,Outcome\n';
const RULES = `${HEADER}barn/vault,ALL,group=interns,DENY
barn/{username}/#,PUBLISH,,ALLOW
 barn/vault ,\tPUBLISH, username=boss ,ALLOW
barn/#,SUBSCRIBE,authenticated=true&organization=dairy,ALLOW
teams/{group},SUBSCRIBE,organization=R\\&D,ALLOW
`;
const dir = tempDir();
function file(text: string) {
  const path = joinPath(dir.path, unique());
  writeFileSync(path, text);
  return path;
}

const authority = newAuthority(dir.path);
const own = authority.issue('CN=localhost');
let wadi: Awaited<ReturnType<typeof startInProcess>>;
let gateway: Awaited<ReturnType<typeof gatewayOn>>;

beforeAll(async () => {
  wadi = await startInProcess();
  gateway = await gatewayOn(wadi, {
    MQTT_WS_PORT: '0',
    SSL_ENABLED: 'true',
    SSL_CERT_PATH: own.certFile,
    SSL_KEY_PATH: own.keyFile,
    SSL_ADDITIONAL_CA_CERTS_PATH: authority.certFile,
    SSL_REQUIRE_CLIENT_ID_EQUALS_CN: 'true',
    SSL_CLIENT_AUTHENTICATION_ACCEPTED_ISSUERS_CNS: 'Other, Test authority',
    AUTHENTICATION_REQUIRED: 'true',
    AUTHENTICATION_METHOD_CLIENT_SSL_CERT_ENABLED: 'true',
    AUTHENTICATION_METHOD_PLAIN_USERS_FILE_ENABLED: 'true',
    USERS_FILE_PATH: file('\ufeffboss=pässword\r\n\r\n# a comment\r\nann = secret\r\n'),
    AUTHORIZATION_RULES_PATH: file(RULES),
  });
});

afterAll(async () => {
  await gateway.stop();
  await wadi.stop();
  dir.remove();
});

const secure = (context, options = {}, port = gateway.port) =>
  join(context, port, { protocol: 'mqtts', ca: authority.cert, ...options });
function certified(name: string, more = '', signer = authority) {
  const { cert, key } = signer.issue(`${more}CN=${name}`);
  return { clientId: name, cert, key };
}

describe.concurrent('a secured gateway', () => {
  test.for([
    [4, 5, 4],
    [5, 0x87, 0x86],
  ])('refuses strangers in version %i', async ([protocolVersion, anonymous, wrong], context) => {
    const codeOf = (options) => secure(context, { protocolVersion, ...options }).catch((error) => error.code);
    expect(await codeOf({})).toBe(anonymous);
    for (const username of ['ann', 'nobody']) expect(await codeOf({ username, password: 'guess' })).toBe(wrong);
  });

  test('checks the signer, the issuer and the name of a certificate', async (context) => {
    const codeOf = (options) => secure(context, options).catch((error) => error.code);
    expect(await codeOf(certified('a', '', newAuthority(dir.path)))).toBe(0x87);
    const branch = authority.issue('CN=Branch', { isAuthority: true });
    const below = certified('b', '', branch);
    expect(await codeOf({ ...below, cert: below.cert + branch.cert })).toBe(0x87);
    expect(await codeOf({ ...certified('c'), clientId: 'd' })).toBe(0x85);
  });

  test('withholds forbidden messages from a wildcard, retained ones too', async (context) => {
    const boss = await secure(context, { username: 'boss', password: 'pässword' });
    await boss.publish('barn/vault', 'old gold', { retain: true });
    const asIntern = { ...certified('ida', 'O=dairy/OU=milkers/OU=interns/'), protocol: 'wss' };
    const [intern, hand] = [
      await secure(context, asIntern, gateway.webSocketAddress?.port),
      await secure(context, certified('hal', 'O=dairy/')),
    ];
    await Promise.all([intern.subscribe('barn/#'), hand.subscribe('barn/#')]);
    await boss.publish('barn/vault', 'gold');
    await boss.publish('barn/boss/note', 'hay');
    expect([await intern.got('hay'), await hand.got('hay')]).toEqual([['hay'], ['old gold', 'gold', 'hay']]);
  });

  test('closes on a denied publish, exact subscription or will', async (context) => {
    const ann = { username: 'ann', password: 'secret' };
    const [writer, reader] = [await secure(context, ann), await secure(context, ann)];
    writer.client.publish('barn/boss/note', 'forged');
    reader.client.subscribe('barn/vault', () => {});
    expect([await writer.closed, await reader.closed]).toEqual([0x87, 0x87]);
    await expect(secure(context, { ...ann, will: { topic: 'barn/vault', payload: '' } })).rejects.toMatchObject({
      code: 0x87,
    });
  });
});

describe('rules', () => {
  const permitOf = (env, identity = {}) =>
    authorizer(readValues(MQTT_SETTINGS, env))({
      authenticated: ['true'],
      username: [],
      organization: [],
      group: [],
      ...identity,
    });

  test.for([
    RULES,
    `\ufeff${RULES.replaceAll('\n', '\r\n\r\n').replaceAll('ALLOW', '"allow"')}`,
    RULES.replace('\\', '\\\\'),
  ])('placeholders are text, and any group counts (%#)', (text) => {
    const as = (identity) => permitOf({ AUTHORIZATION_RULES_PATH: file(text) }, identity);
    const names = [['ann'], ['#'], ['+'], ['ann/x'], []];
    expect(names.map((username) => as({ username })('PUBLISH', 'barn/ann/x'))).toEqual([
      true,
      false,
      false,
      false,
      false,
    ]);
    const researcher = as({ organization: ['R&D'], group: ['a', 'b'] });
    expect(['a', 'b', 'c'].map((team) => researcher('SUBSCRIBE', `teams/${team}`))).toEqual([true, true, false]);
  });

  test('the variable comes before the file, and the default last', () => {
    const permit = permitOf({
      AUTHORIZATION_RULES: `${HEADER}a,ALL,,DENY`,
      AUTHORIZATION_RULES_PATH: file(`${HEADER}+,ALL,,ALLOW`),
      AUTHORIZATION_PUBLISH_DEFAULT_OUTCOME: 'allow',
    });
    const outcomes = [
      permit('PUBLISH', 'a'),
      permit('SUBSCRIBE', 'b'),
      permit('PUBLISH', 'b/c'),
      permit('SUBSCRIBE', 'b/c'),
    ];
    expect(outcomes).toEqual([false, true, true, false]);
  });
});

test.for([
  [{ AUTHORIZATION_RULES: 'a,ALL,,ALLOW' }, 'line 1: expected the header'],
  [{ AUTHORIZATION_RULES: `${HEADER}\na,READ,,ALLOW` }, "line 3: the action 'READ'"],
  [{ AUTHORIZATION_RULES: `${HEADER}a/#/b,ALL,,ALLOW` }, "line 2: 'a/#/b' is not a topic filter"],
  [{ AUTHORIZATION_RULES: `${HEADER}{user},ALL,,ALLOW` }, "line 2: the placeholder 'user'"],
  [{ AUTHORIZATION_RULES: `${HEADER}a,ALL,team=x,DENY` }, "line 2: the variable 'team'"],
  [{ AUTHORIZATION_RULES: `${HEADER}a,ALL,DENY` }, 'line 2: expected 4 cells'],
  [{ MQTT_HOST: '0.0.0.0' }, 'add --authentication-required or --allow-unauthenticated'],
  [{ AUTHENTICATION_REQUIRED: 'true' }, 'needs --password-authentication'],
  [{ USERS_FILE_PATH: 'users' }, 'need each other'],
  [{ AUTHENTICATION_METHOD_PLAIN_USERS_FILE_ENABLED: 'true', USERS_FILE_PATH: file('al="pw"') }, 'remove the quotes'],
  [{ SSL_ENABLED: 'true' }, 'needs --cert'],
  [{ KAFKA_MESSAGES_TOPICS_PREFIXES: 'a:b/#' }, 'a prefix without wildcards'],
  [{ KAFKA_MESSAGES_TOPICS_PREFIXES: 'a:b,a:c' }, 'could not be read back'],
  [{ MESSAGES_TOPIC: 'mqtt_sessions' }, 'given two uses'],
  [
    { MQTT_BRIDGES_CONFIG_FILE: file('bridges = [{name: a, host: b, topics: [{pattern: x, direction: UP}]}]') },
    'topics[0].direction',
  ],
] as const)('start-up stops on %o', async ([env, message]) => {
  await expect(gatewayOn(wadi, env)).rejects.toThrow(message);
});

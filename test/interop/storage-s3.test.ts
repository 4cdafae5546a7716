import { expect, test } from 'vitest';
import { startMinio } from '../rig/minio.ts';
import { s3Error } from '../rig/s3-proxy.ts';
import { bytes, expectSetupError, text } from '../storage/contract.ts';
import { bucketContract } from '../storage/http-faults.ts';

const { proxy, fresh } = await bucketContract(await startMinio());
const xml = (body: string) => ({ status: 200, body: [body] });

test('each call is one request', async () => {
  const blobs = await fresh({}, `${proxy.url}/a/b/`);
  proxy.reset();
  await blobs.create('k', bytes('x'));
  await blobs.get('k');
  await blobs.list('k');
  expect(proxy.requests.map(({ kind, key, status }) => `${kind} ${key} ${status}`)).toEqual([
    'put a/b/k 200',
    'get a/b/k 200',
    'list a/b/k 200',
  ]);
  expect(blobs.url).toBe('s3://wadi/a/b/');
});

test('256 GETs are in flight at once', async () => {
  const blobs = await fresh();
  const held: (() => void)[] = [];
  proxy.inject(async () => {
    await new Promise<void>((resolve) => {
      if (held.push(resolve) === 256) for (const release of held) release();
    });
    return s3Error(404, 'NoSuchKey');
  });
  await Promise.all(Array.from({ length: 256 }, (_, index) => blobs.get(`${index}`)));
  expect(held).toHaveLength(256);
});

test('a request that hangs times out and is sent again', async () => {
  const blobs = await fresh();
  proxy.inject('hang', { times: 1 });
  expect(await blobs.create('k', bytes('x'))).toBe(true);
});

test('a failure inside a successful delete is not missed', async () => {
  const blobs = await fresh();
  const failing = (code: string) => () =>
    xml(`<DeleteResult><Error><Key>k</Key><Code>${code}</Code></Error></DeleteResult>`);
  await blobs.put('k', bytes('x'));
  proxy.inject(failing('AccessDenied'), { times: 1 });
  await expectSetupError(blobs.delete(['k']), /s3:DeleteObject/);
  proxy.inject(failing('InternalError'), { times: 1 });
  await blobs.delete(['k']);
  expect(await blobs.get('k')).toBeUndefined();
});

test('a server without CRC32 gets a signed SHA-256 instead', async () => {
  const blobs = await fresh({ AWS_REQUEST_CHECKSUM_CALCULATION: 'when_required' });
  proxy.reset();
  await blobs.put('k', bytes('x'));
  expect(proxy.requests[0].headers['x-amz-checksum-crc32']).toBeUndefined();
  expect(proxy.requests[0].headers['x-amz-content-sha256']).toMatch(/^[0-9a-f]{64}$/);
  expect(text(await blobs.get('k'))).toBe('x');
});

test('setup faults are named', async () => {
  await expectSetupError((await fresh({}, 's3://missing/x')).get('k'), /s3:\/\/missing\/: the bucket does not exist/);
  await expectSetupError((await fresh({ AWS_SECRET_ACCESS_KEY: 'wrong-secret' })).get('k'), /credentials were refused/);
  await expectSetupError((await fresh({ AWS_ACCESS_KEY_ID: 'wrong' })).list(''), /credentials were refused/);
  await expectSetupError(fresh({ AWS_ENDPOINT_URL: '127.0.0.1:9000' }), /starts with http/);
  for (const [reply, message] of [
    [s3Error(403, 'AccessDenied'), /s3:ListBucket/],
    [s3Error(301, 'PermanentRedirect', { 'x-amz-bucket-region': 'eu-west-1' }), /set AWS_REGION to eu-west-1/],
    [s3Error(501, 'NotImplemented'), /conditional writes/],
  ] as const) {
    proxy.inject(() => reply, { times: 1 });
    await expectSetupError((await fresh()).create('k', []), message);
  }
});

test('a directory bucket, which lists whole folders in no order, is listed in order', async () => {
  const keys = ['p/a/3', 'p/a/10', 'p/a/x', 'p/a/12', 'p/a/11'];
  const session = `<AccessKeyId>id</AccessKeyId><SecretAccessKey>key</SecretAccessKey><SessionToken>token</SessionToken>
    <Expiration>${new Date(Date.now() + 300_000).toISOString()}</Expiration>`;
  proxy.inject((_, { target, key, headers }) => {
    if (/[?&]session\b/.test(target)) {
      return xml(`<CreateSessionResult><Credentials>${session}</Credentials></CreateSessionResult>`);
    }
    if (!headers['x-amz-s3session-token'] || target.includes('start-after') || !key.endsWith('/')) {
      return s3Error(400, 'InvalidRequest');
    }
    const contents = keys.map((each) => `<Contents><Key>${each}</Key><Size>1</Size></Contents>`);
    return xml(`<ListBucketResult>${contents.join('')}</ListBucketResult>`);
  });
  const blobs = await fresh({}, 's3://wadi--use1-az4--x-s3/p');
  expect((await blobs.list('a/1', { after: 'a/10', limit: 5 })).map(({ key }) => key)).toEqual(['a/11', 'a/12']);
});

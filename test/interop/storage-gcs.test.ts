import { expect, test } from 'vitest';
import { startGcs } from '../rig/gcs.ts';
import { bytes, expectSetupError } from '../storage/contract.ts';
import { bucketContract } from '../storage/http-faults.ts';

const { proxy, fresh } = await bucketContract(await startGcs(), { many: 60 });

test('a write is one request, and so is a probe once the bucket is known', async () => {
  const blobs = await fresh();
  await blobs.get('absent');
  proxy.reset();
  await blobs.create('k', bytes('x'));
  await blobs.get('absent');
  expect(proxy.requests.map(({ status }) => status)).toEqual([200, 404]);
});

test('setup faults are named', async () => {
  const missing = await fresh({}, 'gs://missing');
  await expectSetupError(missing.get('k'), /gs:\/\/missing\/: the bucket does not exist/);
  await expectSetupError(missing.list(''), /bucket does not exist/);
  for (const [status, message] of [
    [401, /credentials/],
    [403, /access denied/],
  ] as const) {
    const body = [JSON.stringify({ error: { code: status, message: 'No.' } })];
    const lift = proxy.inject(() => ({ status, headers: { 'content-type': 'application/json' }, body }));
    await expectSetupError((await fresh()).get('k'), message);
    await expectSetupError((await fresh()).create('k', []), message);
    lift();
  }
});

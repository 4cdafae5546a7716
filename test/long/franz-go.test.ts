/** franz-go's own integration tests, against Wadi and, for comparison, Apache Kafka. */
import { expect, test } from 'vitest';
import { allInOne, on } from '../interop/clients/deployments.ts';
import { type KgoResult, kgoTests } from '../interop/clients/kgo.ts';
import { startKafka } from '../rig/kafka.ts';

const RECORDS = 50_000;
/** It skips itself when a broker advertises Produce version 2, as both do. */
const NEVER_RUN = 'TestIssueProduceBrokerTooOldFailsRecords';

async function report(broker: string, bootstrap: string): Promise<KgoResult> {
  const result = await kgoTests(bootstrap, RECORDS);
  const { passed, failed, skipped, output } = result;
  console.log(`kgo on ${broker}: ${passed.length} passed, ${failed.length} failed, ${skipped.length} skipped`);
  expect(failed, output.slice(-20_000)).toEqual([]);
  expect(passed.filter((name) => /^Test(GroupETL|TxnEtl)/.test(name))).toHaveLength(12);
  return result;
}

test('Apache Kafka passes them', () =>
  on(startKafka(), async ({ bootstrap }) => {
    expect((await report('Apache Kafka', bootstrap)).skipped).toEqual([NEVER_RUN]);
  }));

test('Wadi passes all but those of share groups', () =>
  on(allInOne({ GROUP_INITIAL_REBALANCE_DELAY: '0' }), async ({ bootstrap }) => {
    const { skipped } = await report('Wadi', bootstrap);
    expect(skipped.filter((name) => !name.includes('Share'))).toEqual([NEVER_RUN]);
  }));

/** Rule 7: a shim that has lost touch with the journal stops answering from its leases. */
import assert from 'node:assert/strict';
import { newBatch, produce } from './batches.ts';
import type { Scene } from './client.ts';
import { Consumer } from './consumer.ts';
import { KEPT } from './operator.ts';
import { Session } from './session.ts';

/** Well over a tick. */
const CUT_OFF_MS = 10_000;
const RECOVERY_MS = 60_000;

/** A consumer waits at the tail on one shim, which is cut off while a record is written through another. */
export async function cutOff(scene: Scene): Promise<void> {
  const { world, fleet } = scene;
  const { clock } = world;
  const habits = { readsCommitted: false, maxWaitMs: 500, maxBytes: 1 << 20, seekChance: 0 };
  const consumer = new Consumer(scene, 'waiting', habits);
  consumer.shim = 0;
  let isOn = true;
  const working = world.spawn(consumer.work(() => isOn));
  const catchUp = async () => {
    const endMs = clock.nowMs + RECOVERY_MS;
    while (!consumer.isAtTheEnd) {
      assert(clock.nowMs < endMs, 'no recovery: a consumer on a shim that was cut off does not reach the end');
      await clock.sleep(500);
    }
  };
  await catchUp();
  await clock.sleep(2 * habits.maxWaitMs);

  const mend = fleet.cutOff(0);
  const session = new Session(world, fleet, 'elsewhere', 60_000, 1);
  assert(await produce(session, 9, [newBatch(scene, { topicName: KEPT, index: 0 })]), 'the other shim does not work');
  session.close();
  await clock.sleep(CUT_OFF_MS);
  mend();
  await catchUp();
  isOn = false;
  await working;
  world.count('cut-off lease');
}

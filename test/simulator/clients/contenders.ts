/** Rule 8: of two shims that each always have something to commit, neither starves. */
import assert from 'node:assert/strict';
import { newBatch, produce } from './batches.ts';
import type { Scene } from './client.ts';
import { KEPT } from './operator.ts';
import { Session } from './session.ts';

const ROUNDS = 150;
/** Requests are spread out, so that the next is waiting whenever a commit ends. */
const WINDOW = 3;
const LEAST_SHARE = 0.15;
/** A known rival gets a chance after every second commit. */
const MAX_STREAK = 45;
/** A shim that has never won has left no trace, so it gets a chance only once in 32 commits, and may miss several. */
const MAX_ROUNDS_UNSEEN = 12 * 32;

export async function contend(scene: Scene): Promise<void> {
  const { world, fleet } = scene;
  const { clock, plan } = world;
  /** Counted from when each has won once. */
  const wins = [0, 0];
  const streaks = [0, 0];
  const winners = new Set<number>();
  let unseenRounds = 0;
  const won = (shim: number) => {
    if (winners.size === 2) {
      wins[shim]++;
      streaks[1 - shim] = 0;
      assert(++streaks[shim] < MAX_STREAK, `rule 8: a shim won ${MAX_STREAK} commits in a row`);
    } else assert(++unseenRounds < MAX_ROUNDS_UNSEEN, 'rule 8: a shim never wins');
    winners.add(shim);
  };
  const saturate = async (shim: number) => {
    const connect = () => new Session(world, fleet, `contender${shim}`, 60_000, shim);
    const sent = new Set<Promise<unknown>>();
    let session = connect();
    let answeredAtMs = 0;
    const send = async () => {
      const codes = await produce(session, 9, [newBatch(scene, { topicName: KEPT, index: 0 })]);
      // The answers of one commit come together.
      if (codes && clock.nowMs > answeredAtMs) won(shim);
      answeredAtMs = clock.nowMs;
    };
    while (wins[0] + wins[1] < ROUNDS) {
      // A call that keeps losing can outlast a short timeout, which closes its connection and counts as no win.
      if (!session.isOpen) session = connect();
      const sending: Promise<unknown> = world.spawn(send()).then(() => sent.delete(sending));
      sent.add(sending);
      if (sent.size === WINDOW) await Promise.race(sent);
      await clock.sleep(plan.storeMs);
    }
    await Promise.all(sent);
    session.close();
  };
  world.isSteady = world.chance.happens(0.7);
  await Promise.all([saturate(0), saturate(1)]);
  world.isSteady = false;
  assert(Math.min(...wins) >= LEAST_SHARE * ROUNDS, `rule 8: two shims won ${wins.join(' and ')} commits`);
  world.count('contest');
}

/** Rule 8: of two shims that each always have something to commit, neither starves. */
import assert from 'node:assert/strict';
import { newBatch, produce } from './batches.ts';
import type { Scene } from './client.ts';
import { KEPT } from './operator.ts';
import { Session } from './session.ts';

const ROUNDS = 150;
const LEAST_SHARE = 0.15;
/** A shim that has never won has left no trace, so it gets a chance only once in 32 commits, and may miss several. */
const MAX_ROUNDS_UNSEEN = 12 * 32;

export async function contend(scene: Scene): Promise<void> {
  const { world, fleet } = scene;
  /** Counted from when each has won once. */
  const wins = [0, 0];
  const winners = new Set<number>();
  let unseenRounds = 0;
  const saturate = async (shim: number) => {
    const connect = () => new Session(world, fleet, `contender${shim}`, 60_000, shim);
    let session = connect();
    while (wins[0] + wins[1] < ROUNDS) {
      // A call that keeps losing can outlast a short timeout, which closes its connection and counts as no win.
      if (!(await produce(session, 9, [newBatch(scene, { topicName: KEPT, index: 0 })]))) session = connect();
      else if (winners.size === 2) wins[shim]++;
      else {
        winners.add(shim);
        assert(++unseenRounds < MAX_ROUNDS_UNSEEN, 'rule 8: a shim never wins');
      }
    }
    session.close();
  };
  await Promise.all([saturate(0), saturate(1)]);
  assert(Math.min(...wins) >= LEAST_SHARE * ROUNDS, `rule 8: two shims won ${wins.join(' and ')} commits`);
  world.count('contest');
}

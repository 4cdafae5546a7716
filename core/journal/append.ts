/**
 * Winning a number in the journal.
 *
 * Rule 3: a lost reply is not a failure. "Taken" and a thrown error both mean only "look at what is there": the
 * entry's own id tells whether it won. Until the number is seen to be somebody's, nothing else may be tried, and when
 * that cannot be seen the caller gets an exception, never "lost".
 */
import type { Chunks } from '../protocol/bytes.ts';
import type { Journal } from '../storage/ports.ts';
import type { Entry } from './entry.ts';
import { FEW_ENTRIES, type Replica } from './replica.ts';

const MAX_TRIES = 3;

/** The entry may or may not be in the journal. */
class UnknownOutcomeError extends Error {
  override readonly name = 'UnknownOutcomeError';
}

async function winnerAt(replica: Replica, sequence: number): Promise<string> {
  const remembered = replica.state.since(sequence - 1)?.[0];
  if (remembered) return remembered.id;
  const entry = await replica.entryAt(sequence);
  if (entry && (await replica.vouchesFor(sequence))) return entry.id;
  throw new UnknownOutcomeError(`entry ${sequence} was trimmed before its winner was known`);
}

/** True if the entry won, false if it certainly did not. Either way the replica has moved past its number. */
export async function appendEntry(journal: Journal, replica: Replica, entry: Entry, records: Chunks): Promise<boolean> {
  const { sequence } = entry;
  if (!(await replica.vouchesFor(sequence))) {
    await replica.load();
    return false;
  }
  let fault: unknown;
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const won = await journal.append(sequence, [entry.head, ...records]).catch((error: unknown) => {
      fault = error;
      return false;
    });
    if (won) {
      if (!(await replica.vouchesFor(sequence))) throw new UnknownOutcomeError(`entry ${sequence} is below the floor`);
      replica.advance(entry);
      return true;
    }
    await replica.catchUp(FEW_ENTRIES);
    if (replica.state.sequence >= sequence) return (await winnerAt(replica, sequence)) === entry.id;
  }
  throw fault ?? new UnknownOutcomeError(`the journal calls entry ${sequence} taken, but does not have it`);
}

/** Unlike Kafka, it checks that a salted password has its mechanism's length. */
import type { RequestOf } from '../protocol/api.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { AlterUserScramCredentials } from '../protocol/messages/alter-user-scram-credentials.ts';
import { scramMechanismOf } from '../security/scram.ts';
import {
  checkUserName,
  credentialFrom,
  deleteCredential,
  putCredential,
  requireCredential,
} from '../security/users.ts';
import type { Draft } from '../state/draft.ts';
import { attempt, distinct, handler } from './handler.ts';

type Request = RequestOf<typeof AlterUserScramCredentials>;
type Change = Request['deletions' | 'upsertions'][number];

/** Checks a change, and returns what makes it. */
function prepare(draft: Draft, change: Change): () => void {
  checkUserName(change.name);
  const mechanism = scramMechanismOf(change.mechanism);
  if (!mechanism) throw new KafkaError(ErrorCode.UNSUPPORTED_SASL_MECHANISM, 'Unknown SCRAM mechanism.');
  if ('salt' in change) {
    const credential = credentialFrom({ ...change, user: change.name, mechanism });
    return () => putCredential(draft, credential);
  }
  const credential = requireCredential(draft, change.name, mechanism);
  return () => deleteCredential(draft, credential);
}

export const alterUserScramCredentials = handler(AlterUserScramCredentials, {
  decide({ deletions, upsertions }, context) {
    const alter = (change: Change, isRepeated: boolean): object => {
      context.require('Alter', 'Cluster');
      // As in Kafka, what is wrong with a user's first change is told before the fact that there is a second.
      const apply = prepare(context.draft, change);
      if (isRepeated) {
        throw new KafkaError(ErrorCode.DUPLICATE_RESOURCE, 'A user credential cannot be altered twice in a request.');
      }
      apply();
      return { errorMessage: null };
    };
    const results = distinct([...deletions, ...upsertions], ({ name }) => name).map(([change, isRepeated]) => ({
      user: change.name,
      ...attempt(() => alter(change, isRepeated)),
    }));
    return { results };
  },
});

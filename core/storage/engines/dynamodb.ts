/** A journal in a DynamoDB table whose partition key is `pk` (string) and whose sort key is `sk` (number). */
import {
  type AttributeValue,
  BatchWriteItemCommand,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
  QueryCommand,
  type WriteRequest,
} from '@aws-sdk/client-dynamodb';
import { join, NO_BYTES } from '../../protocol/bytes.ts';
import { type Env, type Journal, StorageSetupError } from '../ports.ts';
import { retrier, type Verdict } from '../retry.ts';
import { checkEntrySize, gather, groupsOf, PAGE_KEYS, unbroken, within } from '../slices.ts';
import { awsSettings, judgeAws } from './aws.ts';

type Item = Record<string, AttributeValue>;

/** In each item's `v`, so that checking it takes no request. */
const SCHEMA_VERSION = '1';
/** An item holds 400 KiB, with its names and keys; a partition key is at most 2 KiB. */
const MAX_ENTRY_BYTES = 397 * 1024;
/** Each KiB is billed when written and again when deleted, so 4 KiB cost what one PUT to a bucket does. */
const INLINE_BYTES = 4 * 1024;
const BATCH_ITEMS = 25;
const PASSING = new Set([
  'ProvisionedThroughputExceededException',
  'ThrottlingException',
  'RequestLimitExceeded',
  'TransactionConflictException',
  'ReplicatedWriteConflictException',
]);

/** One table can hold many journals, each under its own partition key. */
export function dynamoJournal(TableName: string, partition: string, env: Env): Journal & { close(): void } {
  const client = new DynamoDBClient(awsSettings(env, env.AWS_ENDPOINT_URL_DYNAMODB || env.AWS_ENDPOINT_URL));
  const retry = retrier(`dynamodb://${TableName}`, judge);
  const name = `dynamodb://${TableName}/${partition}`;
  const pk = { S: partition };
  const numeric = (value: number): AttributeValue => ({ N: String(Math.min(value, Number.MAX_SAFE_INTEGER)) });

  function entryOf({ v, entry }: Item): Uint8Array {
    if (v?.N === SCHEMA_VERSION) return entry?.B ?? NO_BYTES;
    const problem = v?.N ? `schema version ${v.N} needs a newer Wadi` : 'an item has no schema version';
    throw new StorageSetupError(`${name}: ${problem}`);
  }

  /** Up to `limit` items with numbers from `first` to `last`. A page ends at 1 MB, wherever that falls. */
  function query(first: number, last: number, limit: number, ProjectionExpression?: string): Promise<Item[]> {
    const input = {
      TableName,
      ConsistentRead: true,
      ProjectionExpression,
      KeyConditionExpression: 'pk = :pk AND sk BETWEEN :first AND :last',
      ExpressionAttributeValues: { ':pk': pk, ':first': numeric(first), ':last': numeric(last) },
    };
    return gather<Item, Item>(first > last ? 0 : limit, async (Limit, ExclusiveStartKey) => {
      const page = await retry(() => client.send(new QueryCommand({ ...input, Limit, ExclusiveStartKey })));
      return { items: page.Items ?? [], next: page.LastEvaluatedKey };
    });
  }

  async function deleteBatch(keys: Item[]): Promise<void> {
    let left: WriteRequest[] = keys.map((Key) => ({ DeleteRequest: { Key } }));
    while (left.length > 0) {
      const RequestItems = { [TableName]: left };
      left = await retry(async () => {
        const { UnprocessedItems } = await client.send(new BatchWriteItemCommand({ RequestItems }));
        const unprocessed = UnprocessedItems?.[TableName] ?? [];
        if (unprocessed.length === left.length) throw new Error('deletes are being throttled');
        return unprocessed;
      });
    }
  }

  return {
    name,
    billed: false,
    inlineBytes: INLINE_BYTES,
    maxEntryBytes: MAX_ENTRY_BYTES,
    async append(sequence, entry) {
      checkEntrySize(entry, MAX_ENTRY_BYTES);
      const Item = { pk, sk: numeric(sequence), v: { N: SCHEMA_VERSION }, entry: { B: join(entry) } };
      const input = { TableName, Item, ConditionExpression: 'attribute_not_exists(sk)' };
      return retry(async () => {
        try {
          await client.send(new PutItemCommand(input));
          return true;
        } catch (error) {
          if ((error as Error).name === 'ConditionalCheckFailedException') return false;
          throw error;
        }
      });
    },
    async read(from, limit) {
      const items = await query(from, from + limit - 1, limit);
      return unbroken(
        from,
        items.map((item) => ({ sequence: Number(item.sk.N), entry: entryOf(item) })),
      );
    },
    async get(sequence, range) {
      const input = { TableName, Key: { pk, sk: numeric(sequence) }, ConsistentRead: true };
      const { Item } = await retry(() => client.send(new GetItemCommand(input)));
      return Item && within(entryOf(Item), range);
    },
    async trim(below) {
      for (let full = true; full; ) {
        const keys = await query(2, below - 1, PAGE_KEYS, 'pk, sk');
        // One batch at a time: deletes draw on the same write capacity as commits.
        for (const batch of groupsOf(keys, BATCH_ITEMS)) await deleteBatch(batch);
        full = keys.length === PAGE_KEYS;
      }
    },
    close: () => client.destroy(),
  };
}

function judge(error: unknown): Verdict {
  const { name, message } = error as Error;
  const keys = 'the partition key pk (string) and the sort key sk (number)';
  if (PASSING.has(name)) return 'passing';
  if (name === 'ResourceNotFoundException') return { setup: `the table does not exist; create it with ${keys}` };
  if (name === 'ValidationException' && /key|schema/i.test(message)) return { setup: `the table must have ${keys}` };
  if (name === 'AccessDeniedException') {
    return { setup: 'access denied; Wadi needs dynamodb:GetItem, PutItem, Query and BatchWriteItem' };
  }
  return judgeAws(error);
}

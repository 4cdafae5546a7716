/** What `wadi bridge` does with records, against one Kafka that asks for no authentication. */
import { afterAll, beforeAll, describe } from 'vitest';
import { startKafka } from '../../rig/kafka.ts';
import { groupTests } from './groups.ts';
import { lakeTests } from './lake.ts';
import { receiverTests } from './receivers.ts';
import { senderTests } from './senders.ts';
import { type Sides, startSides } from './sides.ts';
import { twoWayTests } from './two-way.ts';

const sides = {} as Sides;
beforeAll(async () => void Object.assign(sides, await startSides(startKafka())));
afterAll(() => sides.stop?.());

describe.concurrent('a receiver', () => receiverTests(sides));
describe.concurrent("a receiver's group", () => groupTests(sides));
describe.concurrent('a sender', () => senderTests(sides));
describe.concurrent('both ways', () => twoWayTests(sides));
describe.concurrent('the lake', () => lakeTests(sides));

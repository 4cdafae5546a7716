import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, vi } from 'vitest';
import { Child } from '../../rig/process.ts';
import { tempDir } from '../../rig/temp.ts';
import { owned } from './client.ts';
import { franz } from './index.ts';
import { javaProgram } from './java.ts';
import { attempt, type Trial } from './scenarios.ts';

/** Runs a tool, named by its class, with arguments separated by spaces. Gives its output with single spaces. */
type Tool = (name: string, args: string) => Promise<string>;

export function toolsIn(jvm: Child, bootstrap: string): Tool {
  return async (name, args) => {
    const from = jvm.stdout.length;
    jvm.stdin.write(`${[name, '--bootstrap-server', bootstrap, ...args.split(' ')].join('\t')}\n`);
    await jvm.waitFor(() => /== exit \d+\n$/.test(jvm.stdout.slice(from)));
    const [output, code] = jvm.stdout.slice(from).split('\n== exit ');
    if (Number(code) !== 0) throw jvm.failure(`failed in ${name} ${args}`);
    return output.replace(/[ \t]+/g, ' ');
  };
}

/** Apache Kafka's brokers learn of a change a moment after it is confirmed. */
function eventually(check: () => Promise<void>) {
  // `expect.poll` fails once any test that runs beside this one has ended.
  return vi.waitFor(check, { timeout: 60_000 });
}

async function topics(tool: Tool, topic: string): Promise<void> {
  const create = `--create --topic ${topic} --partitions 2 --config cleanup.policy=compact`;
  expect(await tool('TopicCommand', create)).toContain(`Created topic ${topic}.`);
  await expect(tool('TopicCommand', create)).rejects.toThrow('already exists');
  await eventually(async () => expect(await tool('TopicCommand', '--list')).toContain(topic));
  await tool('TopicCommand', `--alter --topic ${topic} --partitions 3`);
  const describe = () => tool('TopicCommand', `--describe --topic ${topic}`);
  await eventually(async () =>
    expect(await describe()).toMatch(/PartitionCount: 3 .*cleanup.policy=compact[\s\S]*Partition: 2 Leader: \d/),
  );
  expect(await tool('TopicCommand', '--describe --unavailable-partitions')).not.toContain(topic);
  expect(await tool('TopicCommand', '--describe --under-replicated-partitions')).not.toContain(topic);
  await tool('TopicCommand', `--delete --topic ${topic}`);
  await eventually(async () => expect(await tool('TopicCommand', '--list')).not.toContain(topic));
}

async function configs(tool: Tool, topic: string): Promise<void> {
  const config = (args: string) => tool('ConfigCommand', `--entity-type topics --entity-name ${topic} ${args}`);
  await config('--alter --add-config max.message.bytes=2000000 --delete-config retention.ms');
  await eventually(async () =>
    expect(await config('--describe')).toContain('DYNAMIC_TOPIC_CONFIG:max.message.bytes=2000000'),
  );
  expect(await config('--describe')).not.toContain('retention.ms');
  expect(await config('--describe --all')).toContain(' retention.ms=604800000');
  await expect(config('--alter --add-config retention.ms=soon')).rejects.toThrow('Invalid value soon');
  expect(await tool('ConfigCommand', '--entity-type brokers --describe --all')).toContain('num.partitions=1');
}

async function groups(tool: Tool, trial: Trial): Promise<void> {
  const { topic, group } = trial;
  const command = (args: string) => tool('consumer.group.ConsumerGroupCommand', args);
  const member = await trial.join();
  await member.waitFor(() => owned(member).length === 4);
  expect(await command('--list --state')).toContain(`${group} Stable`);
  expect(await command(`--describe --group ${group} --members --verbose`)).toContain(`${topic}:0,1,2,3`);
  await member.close();
  expect(await command(`--describe --group ${group}`)).toMatch(new RegExp(`${topic} 0 (\\d+) \\1 0 `));
  await command(`--reset-offsets --group ${group} --topic ${topic} --to-offset 1 --execute`);
  expect(await trial.committed()).toBe(4);
  const formatter = '--formatter org.apache.kafka.tools.consumer.OffsetsMessageFormatter';
  const from = '--topic __consumer_offsets --partition 0 --offset earliest --timeout-ms 2000';
  await eventually(async () =>
    expect(await tool('consumer.ConsoleConsumer', `${from} ${formatter}`)).toMatch(
      new RegExp(`"group":"${group}","topic":"${topic}","partition":3}},"value":{"version":\\d,"data":{"offset":1,`),
    ),
  );
  await command(`--delete-offsets --group ${group} --topic ${topic}:0`);
  expect(await trial.committed()).toBe(3);
  expect(await command(`--delete --group ${group}`)).toContain('was successful');
}

async function offsets(tool: Tool, topic: string): Promise<void> {
  const at = async (time: string): Promise<number[]> => {
    const lines = (await tool('GetOffsetShell', `--topic ${topic} --time ${time}`)).match(/:\d+$/gm) ?? [];
    return lines.map((line) => Number(line.slice(1)));
  };
  expect((await at('latest')).reduce((sum, offset) => sum + offset)).toBe(64);
  expect(await at('max-timestamp')).toHaveLength(4);
  expect(await at('1')).toEqual([0, 0, 0, 0]);
  expect(await at(`${Date.now() + 60_000}`)).toEqual([]);

  const dir = tempDir();
  const file = join(dir.path, 'offsets.json');
  await writeFile(file, JSON.stringify({ version: 1, partitions: [{ topic, partition: 0, offset: 2 }] }));
  const deleted = await tool('DeleteRecordsCommand', `--offset-json-file ${file}`).finally(dir.remove);
  expect(deleted).toContain(`${topic}-0 low_watermark: 2`);
  expect(await at('earliest')).toEqual([2, 0, 0, 0]);
}

async function logDirs(tool: Tool, topic: string): Promise<void> {
  const output = await tool('LogDirsCommand', `--describe --topic-list ${topic}`);
  const { partitions } = JSON.parse(output.slice(output.indexOf('{'))).brokers[0].logDirs[0];
  expect(partitions.filter(({ size }: { size: number }) => size > 0)).toHaveLength(4);
}

/** Copies all that is left in the topic, so that every partition has a third producer. */
async function transactions(tool: Tool, { client, settings, topic }: Trial): Promise<void> {
  await client.copy({ ...settings, 'group.id': `${topic}-copy`, 'transactional.id': topic }, topic, topic, 126);
  const command = (args: string) => tool('TransactionsCommand', args);
  await eventually(async () => expect(await command('list')).toMatch(new RegExp(`${topic} \\d+ \\d+ CompleteCommit`)));
  expect(await command(`describe --transactional-id ${topic}`)).toContain('CompleteCommit');
  expect((await command(`describe-producers --topic ${topic} --partition 1`)).match(/^\d+ /gm)).toHaveLength(3);
  expect(await command(`find-hanging --topic ${topic}`)).not.toContain(topic);
}

/** kafka-topics, -configs, -consumer-groups, -transactions, -get-offsets, -delete-records and -log-dirs. */
export async function adminTools(bootstrap: string): Promise<void> {
  const jvm = new Child('java', await javaProgram('Tools'));
  const tool = toolsIn(jvm, bootstrap);
  async function scenario(trial: Trial): Promise<void> {
    await trial.create();
    await trial.expectNext(await trial.produce('tools'));
    await topics(tool, `${trial.topic}-other`);
    await configs(tool, trial.topic);
    await groups(tool, trial);
    await logDirs(tool, trial.topic);
    await offsets(tool, trial.topic);
    await trial.produce('more');
    await transactions(tool, trial);
  }
  await attempt(scenario, franz, { 'bootstrap.servers': bootstrap }).finally(() => jvm.kill());
}

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { maven, SMALL_JVM } from './install.ts';
import { freePorts } from './ports.ts';
import { type Child, type RunOptions, type RunResult, run, start } from './process.ts';
import { tempDir } from './temp.ts';

export const KAFKA_VERSION = '4.4.0';

/** Apache Kafka's broker, clients, tools, Streams and Connect. */
export function kafkaClasspath(): Promise<string> {
  const parts = ['kafka-clients', 'kafka_2.13', 'kafka-tools', 'kafka-streams', 'connect-runtime'];
  return maven('org.slf4j:slf4j-simple:2.0.17', ...parts.map((part) => `org.apache.kafka:${part}:${KAFKA_VERSION}`));
}

/** The arguments of `java` that run a class, logging warnings to standard error. */
export function javaArgs(classpath: string, mainClass: string, args: readonly string[] = []): string[] {
  return [...SMALL_JVM, '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn', '-cp', classpath, mainClass, ...args];
}

/** Runs one of Kafka's tools, named by its class in `org.apache.kafka.tools` (`TopicCommand`) or in full. */
export async function kafkaTool(tool: string, args: readonly string[], options?: RunOptions): Promise<RunResult> {
  const mainClass = /^(org|kafka)\./.test(tool) ? tool : `org.apache.kafka.tools.${tool}`;
  return run('java', javaArgs(await kafkaClasspath(), mainClass, args), options);
}

export type Properties = Record<string, string | number | boolean>;

/** The text of a Java properties file. */
export function propertiesText(properties: Properties): string {
  return Object.entries(properties)
    .map(([key, value]) => `${key}=${String(value).replaceAll('\\', '\\\\').replaceAll('\n', '\\n')}\n`)
    .join('');
}

type Protocol = 'PLAINTEXT' | 'SSL' | 'SASL_PLAINTEXT' | 'SASL_SSL';

export interface KafkaOptions {
  brokers?: number;
  /** Added to each broker's properties. The listeners are CLIENT (for tests), INTERNAL and CONTROLLER. */
  properties?: Properties;
  /** The CLIENT listener's security protocol. */
  protocol?: Protocol;
  /** More listeners, by name. */
  listeners?: Record<string, Protocol>;
  /** Added to `kafka-storage format`, such as `--add-scram`. */
  formatArgs?: string[];
  /** Added to `java`, such as `-Xmx2g` and `-XX:TieredStopAtLevel=4` for a benchmark. */
  jvmArgs?: string[];
}

export interface KafkaBroker {
  id: number;
  port: number;
  /** `127.0.0.1:port` of each listener, by name. */
  addresses: Record<string, string>;
  child: Child;
  /** Kills the broker if it is running, and starts it again on its data. */
  restart(): Promise<void>;
}

export interface Kafka {
  /** `127.0.0.1:port` of the first broker, which is also the controller. */
  bootstrap: string;
  host: string;
  port: number;
  brokers: KafkaBroker[];
  stop(): Promise<void>;
}

const HOST = '127.0.0.1';

function clusterProperties(brokers: number, controllerPort: number, protocols: Record<string, Protocol>): Properties {
  const named = Object.entries({ ...protocols, CONTROLLER: 'PLAINTEXT' });
  const replicas = Math.min(brokers, 3);
  return {
    'controller.quorum.voters': `1@${HOST}:${controllerPort}`,
    'controller.listener.names': 'CONTROLLER',
    'inter.broker.listener.name': 'INTERNAL',
    'listener.security.protocol.map': named.map((pair) => pair.join(':')).join(),
    'offsets.topic.num.partitions': 1,
    'offsets.topic.replication.factor': replicas,
    'transaction.state.log.num.partitions': 1,
    'transaction.state.log.replication.factor': replicas,
    'transaction.state.log.min.isr': 1,
    'share.coordinator.state.topic.num.partitions': 1,
    'share.coordinator.state.topic.replication.factor': replicas,
    'share.coordinator.state.topic.min.isr': 1,
    'log.cleaner.dedupe.buffer.size': 8 << 20,
    'group.initial.rebalance.delay.ms': 0,
  };
}

/** Starts Apache Kafka in KRaft mode. Unlike Kafka's default, groups form with no initial delay. */
export async function startKafka(options: KafkaOptions = {}): Promise<Kafka> {
  const { brokers: count = 1, protocol = 'PLAINTEXT', formatArgs = [], jvmArgs = [] } = options;
  const classpath = await kafkaClasspath();
  const dir = tempDir();
  const [controllerPort] = await freePorts(1);
  const protocols: Record<string, Protocol> = { CLIENT: protocol, INTERNAL: 'PLAINTEXT', ...options.listeners };
  const names = Object.keys(protocols);

  async function startBroker(id: number): Promise<KafkaBroker> {
    const ports = await freePorts(names.length);
    const addresses = Object.fromEntries(names.map((name, index) => [name, `${HOST}:${ports[index]}`]));
    const listeners = names.map((name) => `${name}://${addresses[name]}`).join();
    const file = join(dir.path, `${id}.properties`);
    const properties = {
      ...clusterProperties(count, controllerPort, protocols),
      'node.id': id,
      'process.roles': id === 1 ? 'broker,controller' : 'broker',
      listeners: id === 1 ? `${listeners},CONTROLLER://${HOST}:${controllerPort}` : listeners,
      'advertised.listeners': listeners,
      'log.dirs': join(dir.path, `${id}`),
      ...options.properties,
    };
    await writeFile(file, propertiesText(properties));
    await kafkaTool('kafka.tools.StorageTool', ['format', '-t', 'd2FkaS10ZXN0LWNsdXN0cg', '-c', file, ...formatArgs]);
    const args = javaArgs(classpath, 'kafka.Kafka', [file]);
    args.splice(args.indexOf('-cp'), 0, '-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info', ...jvmArgs);
    const launch = (): Promise<Child> => start('java', args, { ready: /Kafka Server started/, timeoutMs: 240_000 });
    const broker: KafkaBroker = {
      id,
      port: ports[0],
      addresses,
      child: await launch(),
      async restart() {
        await broker.child.kill();
        broker.child = await launch();
      },
    };
    return broker;
  }

  const brokers = await Promise.all(Array.from({ length: count }, (_, index) => startBroker(index + 1)));
  const { port } = brokers[0];
  return {
    bootstrap: `${HOST}:${port}`,
    host: HOST,
    port,
    brokers,
    async stop() {
      await Promise.all(brokers.map((broker) => broker.child.kill()));
      dir.remove();
    },
  };
}

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { maven } from './install.ts';
import { javaArgs, type Properties, propertiesText } from './kafka.ts';
import { Child } from './process.ts';
import { tempDir } from './temp.ts';

export const MIRROR_MAKER_VERSION = '4.3.2';

/** The clusters here have one broker, and MirrorMaker's own topics ask for three replicas. */
const REPLICATED = [
  '',
  'checkpoints.topic.',
  'heartbeats.topic.',
  'offset-syncs.topic.',
  'offset.storage.',
  'status.storage.',
  'config.storage.',
];

export interface MirrorOptions {
  /** Bootstrap addresses. */
  source: string;
  target: string;
  /** What it calls the source; the other cluster is `target`. Instances with the same alias work as one. */
  alias?: string;
  properties?: Properties;
  jvmArgs?: string[];
}

export function mirrorMakerClasspath(): Promise<string> {
  return maven('org.slf4j:slf4j-simple:2.0.17', `org.apache.kafka:connect-mirror:${MIRROR_MAKER_VERSION}`);
}

/** MirrorMaker 2 in dedicated mode. It copies topic `t` to `ALIAS.t`. */
export async function startMirrorMaker({ source, target, alias = 'source', properties, jvmArgs = [] }: MirrorOptions) {
  const dir = tempDir();
  const file = join(dir.path, 'mm2.properties');
  await writeFile(
    file,
    propertiesText({
      clusters: `${alias},target`,
      [`${alias}.bootstrap.servers`]: source,
      'target.bootstrap.servers': target,
      [`${alias}->target.enabled`]: true,
      ...Object.fromEntries(REPLICATED.map((prefix) => [`${prefix}replication.factor`, 1])),
      ...properties,
    }),
  );
  const args = javaArgs(await mirrorMakerClasspath(), 'org.apache.kafka.connect.mirror.MirrorMaker', [file]);
  args.splice(args.indexOf('-cp'), 0, ...jvmArgs);
  const child = new Child('java', args);
  return { child, stop: () => child.kill().finally(dir.remove) };
}

/** A cluster's two sources of schemas as one: a topic's file if it has one, and otherwise the built-in registry. */
import { LRUCache } from 'lru-cache';
import type { Cluster } from '../cluster.ts';
import { registryOf } from '../registry/built-in.ts';
import { type Topic, Topics } from '../topics/topics.ts';
import { define } from './compile.ts';
import { type FileVersion, fileVersionsOf, isRecorded, recordVersion, sourceOf } from './file-versions.ts';
import { type Asking, type SchemaFile, SchemaFiles } from './files.ts';
import { InFlight } from './in-flight.ts';
import type { SchemaSource, Side, SideName, TopicSchemas } from './model.ts';
import { isRegistryBound } from './settings.ts';
import { withinSubjects } from './subjects.ts';

const MAX_COMPILED_VERSIONS = 1000;

const instances = new WeakMap<Cluster, ClusterSchemas>();

export function schemasOf(cluster: Cluster): ClusterSchemas {
  const schemas = instances.get(cluster) ?? new ClusterSchemas(cluster);
  instances.set(cluster, schemas);
  return schemas;
}

export class ClusterSchemas implements SchemaSource {
  private readonly cluster: Cluster;
  private files?: SchemaFiles;
  private readonly compiled = new LRUCache<string, TopicSchemas>({ max: MAX_COMPILED_VERSIONS });
  private readonly recordings = new InFlight<SchemaFile>();

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  /** For reading the log, as of the cached state. Once a topic has been produced to, its file is not needed. */
  async forTopic(name: string): Promise<TopicSchemas> {
    const view = this.cluster.view();
    const topic = view.get(Topics, name);
    const versions = topic ? fileVersionsOf(view, topic) : [];
    if (!topic || versions.length === 0) return this.forWriting(name);
    const schemasAt = async (index: number): Promise<TopicSchemas> => {
      const schemas = await this.combine(name, topic, await this.compile(versions[index]));
      // With neither a file nor a subject, the table goes on as it was.
      return schemas.key || schemas.value || index === 0 ? schemas : schemasAt(index - 1);
    };
    return {
      ...(await schemasAt(versions.length - 1)),
      at(partition, offset) {
        const index = versions.findLastIndex(({ startOffsets }) => (startOffsets[partition] ?? 0) <= offset);
        return schemasAt(Math.max(index, 0));
      },
    };
  }

  /** For encoding new records: the file as it is now, or else the subjects' latest versions. */
  async forWriting(name: string): Promise<TopicSchemas> {
    return this.combine(name, this.cluster.view().get(Topics, name), await this.file(name, { call: {} }));
  }

  /** The file that new records are checked against. It is in the state by the time this returns. */
  async fileInForce(topic: Topic, call: object): Promise<SchemaFile> {
    const cached = await this.file(topic.name, { call });
    if (isRecorded(this.cluster.view(), topic, cached.source)) return cached;
    return this.recordings.share(call, topic.id, async () => {
      // It may be this instance's copy that is behind.
      const file = await this.file(topic.name, { call, anew: true });
      await this.cluster.commit((draft) => recordVersion(draft, topic.id, file.source));
      return file;
    });
  }

  private async file(topic: string, asking: Asking): Promise<SchemaFile> {
    const { settings, host, openBlobs } = this.cluster;
    if (!settings.schemaRegistry) return {};
    if (!this.files) {
      const blobs = await openBlobs(settings.schemaRegistry);
      this.files ??= new SchemaFiles(blobs, host, { allowedUrls: settings.schemaRemoteRefs });
    }
    return this.files.forTopic(topic, asking);
  }

  private async compile(version: FileVersion): Promise<TopicSchemas> {
    if (version.digest === '') return {};
    const schemas = this.compiled.get(version.digest) ?? (await define(sourceOf(version))).sides();
    this.compiled.set(version.digest, schemas);
    return schemas;
  }

  private async combine(name: string, topic: Topic | undefined, file: TopicSchemas): Promise<TopicSchemas> {
    const { cluster } = this;
    const side = async (which: SideName): Promise<Side | undefined> => {
      if ((file.key || file.value) && !(topic && isRegistryBound(topic, which))) return file[which];
      const registered = await registryOf(cluster).forSubject(`${name}-${which}`);
      return registered && topic ? withinSubjects(registered, cluster.view(), topic, which) : registered;
    };
    return { key: await side('key'), value: await side('value') };
  }
}

/** Iceberg, format version 2. Every commit is one snapshot, with Wadi's marks in the table's properties. */
import type { Host } from '../../host.ts';
import { ensure } from '../../state/rows.ts';
import { type Folder, inParallel } from '../folder.ts';
import type { TableSchema } from '../schema.ts';
import type { FileRef, PartitionField } from '../table/data-file.ts';
import { type Change, type Format, type Head, MARK_PREFIX, type Retained } from '../table/format.ts';
import { nameOf, numberOf } from '../table/names.ts';
import { randomUuid } from '../uuid.ts';
import { addedEntry, type Entry, type Manifest, writeManifestList } from './manifest.ts';
import { Manifests } from './manifests.ts';
import {
  applyUpdates,
  blankMetadata,
  type Catalog,
  currentSchema,
  currentSnapshot,
  type IcebergSchema,
  type Metadata,
  type Snapshot,
  type Spec,
  type Update,
} from './metadata.ts';
import { fromIceberg, KNOWN_AS, knownAsOf, specFor, toIceberg } from './schema.ts';
import { summaryOf } from './summary.ts';

export class Iceberg implements Format {
  readonly name = 'Iceberg';
  private readonly catalog: Catalog;
  private readonly host: Host;
  private metadata: Metadata | undefined;
  private cache: Manifests | undefined;

  constructor(catalog: Catalog, host: Host) {
    this.catalog = catalog;
    this.host = host;
  }

  get folder(): Folder {
    return this.catalog.folder;
  }

  private get manifests(): Manifests {
    this.cache ??= new Manifests(this.folder);
    return this.cache;
  }

  async load(first?: () => TableSchema): Promise<Head | undefined> {
    const metadata = await this.catalog.load(first);
    if (metadata?.['table-uuid'] !== this.metadata?.['table-uuid']) this.cache = undefined;
    this.metadata = metadata;
    if (!metadata) return undefined;
    const version = metadata['format-version'];
    if (version !== 2)
      throw new Error(`${metadata.location} is in Iceberg format version ${version}, and Wadi writes 2`);
    const marks = Object.entries(metadata.properties ?? {})
      .filter(([name]) => name.startsWith(MARK_PREFIX))
      .map(([name, value]) => [name.slice(MARK_PREFIX.length), Number(value)]);
    this.manifests.marks = Object.fromEntries(marks);
    return { id: metadata['table-uuid'], marks: this.manifests.marks, schema: fromIceberg(metadata), pinned: [] };
  }

  async commit(change: Change): Promise<boolean> {
    const { folder, host } = this;
    const base = this.metadata ?? blankMetadata(randomUuid(host), folder.url.slice(0, -1));
    const updates = schemaUpdates(base, change.schema);
    let next = applyUpdates(base, updates);
    const specOf = (partitioning: readonly PartitionField[]): Spec => {
      const spec = specFor(next, change.schema, partitioning);
      if (!next['partition-specs'].includes(spec)) {
        updates.push({ action: 'add-spec', spec });
        next = applyUpdates(next, updates.slice(-1));
      }
      return spec;
    };
    const specId = specOf(change.partitioning)['spec-id'];
    if (specId !== base['default-spec-id']) updates.push({ action: 'set-default-spec', 'spec-id': specId });

    const parent = currentSnapshot(base);
    const sequence = base['last-sequence-number'] + 1;
    const snapshot: Snapshot = {
      // Short enough for a program that reads it as a double.
      'snapshot-id': String(2 ** 48 + numberOf(6, [base['table-uuid'], String(sequence), change.id])),
      'parent-snapshot-id': parent?.['snapshot-id'],
      'sequence-number': sequence,
      'timestamp-ms': Math.max(host.now(), base['last-updated-ms']),
      'manifest-list': '',
      summary: {},
      'schema-id': next['current-schema-id'],
    };
    const added = new Map<number, Entry[]>();
    for (const file of change.add) {
      const spec = specOf(file.partition);
      const entry = addedEntry(file, folder.url + file.key, spec, snapshot);
      ensure(added, spec['spec-id'], () => []).push(entry);
    }
    const context = { schema: change.schema, icebergSchema: currentSchema(next) as IcebergSchema, snapshot };
    const before = await this.manifests.of(parent);
    const { manifests, removed, files } = await this.manifests.plan(
      before,
      added,
      change,
      next['partition-specs'],
      context,
    );
    const list = writeManifestList(manifests, snapshot);
    const listKey = `metadata/${nameOf(change.marks, list)}.avro`;
    snapshot['manifest-list'] = folder.url + listKey;
    files.push([listKey, list]);
    await inParallel(files, ([key, body]) => folder.put(key, body));

    const properties = changedProperties(base, change);
    snapshot.summary = summaryOf(change, removed, parent, properties);
    updates.push(
      { action: 'add-snapshot', snapshot },
      {
        ...base.refs?.main,
        action: 'set-snapshot-ref',
        'ref-name': 'main',
        type: 'branch',
        'snapshot-id': snapshot['snapshot-id'],
      },
      { action: 'set-properties', updates: properties },
      ...expiry(base, change.history),
    );
    this.metadata = await this.catalog.commit(base, updates);
    this.manifests.remember(snapshot, manifests, change.marks);
    // A catalog answers with its newest version, which a faster writer may already have moved on.
    return this.metadata?.['current-snapshot-id'] === snapshot['snapshot-id'];
  }

  publish(): Promise<void> {
    return this.catalog.publish();
  }

  async files(which: 'all' | 'open'): Promise<FileRef[]> {
    const manifests = await this.manifests.of(this.metadata && currentSnapshot(this.metadata));
    // Another program's deletes name rows by file and position, so rewriting a file would bring them back.
    if (which === 'open' && manifests.some(hasDeletes)) return [];
    const entries =
      which === 'open'
        ? await this.manifests.open(manifests)
        : (await inParallel(manifests, (manifest) => this.manifests.live(manifest))).flat();
    return entries.map(({ data_file: file }) => ({
      key: this.folder.keyOf(file.file_path) ?? file.file_path,
      sizeBytes: file.file_size_in_bytes,
    }));
  }

  async retained(history: number): Promise<Retained | undefined> {
    if (!this.metadata || !mayCollect(this.metadata)) return undefined;
    const needed = new Set<string>();
    const need = (url: string): boolean => {
      // By the end of the path alone, in case another writer spells the bucket's URL differently.
      const key = url.split('/').slice(-2).join('/');
      return !needed.has(key) && needed.add(key).size > 0;
    };
    const unread: Manifest[] = [];
    await inParallel(this.metadata.snapshots ?? [], async (snapshot) => {
      need(snapshot['manifest-list']);
      unread.push(...(await this.manifests.of(snapshot)).filter((manifest) => need(manifest.manifest_path)));
    });
    await inParallel(unread, async (manifest) => {
      for (const entry of await this.manifests.live(manifest)) need(entry.data_file.file_path);
    });
    return { needed, obsolete: await this.catalog.obsolete(history) };
  }
}

function hasDeletes(manifest: Manifest): boolean {
  return manifest.content !== 0 && manifest.added_files_count + manifest.existing_files_count > 0;
}

function mayCollect(metadata: Metadata): boolean {
  return metadata.properties?.['gc.enabled']?.toLowerCase() !== 'false';
}

function schemaUpdates(base: Metadata, wanted: TableSchema): Update[] {
  const fields = toIceberg(wanted.fields);
  const text = JSON.stringify(fields);
  const matches = ({ 'schema-id': id }: IcebergSchema): boolean =>
    JSON.stringify(toIceberg(fromIceberg({ ...base, 'current-schema-id': id }).fields)) === text;
  const current = currentSchema(base);
  if (current && matches(current)) return [];
  const earlier = base.schemas.find(matches);
  if (earlier) return [{ action: 'set-current-schema', 'schema-id': earlier['schema-id'] }];
  const id = Math.max(-1, ...base.schemas.map((schema) => schema['schema-id'])) + 1;
  const lastId = Math.max(wanted.lastId, base['last-column-id']);
  return [
    { action: 'add-schema', schema: { type: 'struct', 'schema-id': id, fields }, 'last-column-id': lastId },
    { action: 'set-current-schema', 'schema-id': id },
  ];
}

function changedProperties(base: Metadata, { marks, schema }: Change): Record<string, string> {
  const wanted = Object.entries(marks).map(([name, value]) => [MARK_PREFIX + name, String(value)]);
  const knownAs = JSON.stringify(knownAsOf(schema.fields));
  if (knownAs !== '{}') wanted.push([KNOWN_AS, knownAs]);
  return Object.fromEntries(wanted.filter(([name, value]) => base.properties?.[name] !== value));
}

/** Only Wadi's own snapshots expire, and none that a tag or another branch names. */
function expiry(base: Metadata, history: number): Update[] {
  const named = Object.entries(base.refs ?? {})
    .filter(([name]) => name !== 'main')
    .map(([, ref]) => ref['snapshot-id']);
  const own = (base.snapshots ?? []).filter(
    (snapshot) => `${MARK_PREFIX}commit` in snapshot.summary && !named.includes(snapshot['snapshot-id']),
  );
  own.sort((one, other) => one['sequence-number'] - other['sequence-number']);
  const ids = own.slice(0, Math.max(0, own.length + 1 - history)).map((snapshot) => snapshot['snapshot-id']);
  return ids.length > 0 && mayCollect(base) ? [{ action: 'remove-snapshots', 'snapshot-ids': ids }] : [];
}

/**
 * The manifests of a table's newest snapshot. An append adds one. A rewrite merges the *open* ones, and moves files
 * that have long been left alone into *sealed* ones, which are not read again: its cost does not grow with the table.
 * Manifests of other writers are carried along untouched.
 */
import { type Folder, inParallel } from '../folder.ts';
import type { Change, Marks } from '../table/format.ts';
import { commitOf, nameOf } from '../table/names.ts';
import {
  DELETED,
  type Entry,
  EXISTING,
  type Manifest,
  type ManifestContext,
  readManifest,
  readManifestList,
  writeManifest,
} from './manifest.ts';
import type { Snapshot, Spec } from './metadata.ts';

/** Longer than compaction waits for its last merge of a quiet partition. */
const SEAL_AFTER_COMMITS = 1024;
const SEAL_FILES = 256;
const MAX_OPEN_FILES = 4096;

const SUFFIXES = { open: '-m0.avro', sealed: '-m1.avro' };
type Kind = keyof typeof SUFFIXES;

export interface Planned {
  readonly manifests: Manifest[];
  readonly removed: Entry[];
  /** The manifests that are new, by key. */
  readonly files: [string, readonly Uint8Array[]][];
}

export class Manifests {
  /** Those of the newest snapshot, which tell Wadi's files from others. */
  marks: Marks = {};
  private readonly folder: Folder;
  private known: { url: string; manifests: Manifest[] } | undefined;
  /** The live entries of open manifests, by URL. */
  private entries = new Map<string, Entry[]>();

  constructor(folder: Folder) {
    this.folder = folder;
  }

  async of(snapshot: Snapshot | undefined): Promise<Manifest[]> {
    if (!snapshot) return [];
    const url = snapshot['manifest-list'];
    return this.known?.url === url ? this.known.manifests : readManifestList(await this.read(url));
  }

  remember(snapshot: Snapshot, manifests: Manifest[], marks: Marks): void {
    this.marks = marks;
    this.known = { url: snapshot['manifest-list'], manifests };
    const urls = new Set(manifests.map((manifest) => manifest.manifest_path));
    this.entries = new Map([...this.entries].filter(([url]) => urls.has(url)));
  }

  async live({ manifest_path: url }: Manifest): Promise<Entry[]> {
    return this.entries.get(url) ?? readManifest(await this.read(url)).filter(({ status }) => status !== DELETED);
  }

  /** The live entries of open manifests, kept for the rewrite that follows. */
  async open(manifests: readonly Manifest[]): Promise<Entry[]> {
    const open = manifests.filter((manifest) => this.isOwn(manifest, 'open'));
    await inParallel(open, async (manifest) => this.entries.set(manifest.manifest_path, await this.live(manifest)));
    return open.flatMap((manifest) => this.entries.get(manifest.manifest_path) ?? []);
  }

  /** The manifests after a change. `added` are its entries by spec id. */
  async plan(
    before: readonly Manifest[],
    added: Map<number, Entry[]>,
    change: Change,
    specs: readonly Spec[],
    context: ManifestContext,
  ): Promise<Planned> {
    const doomed = new Set(change.remove.map(({ key }) => this.folder.url + key));
    const merged = change.isRewrite || doomed.size > 0 ? await this.toMerge(before, doomed) : [];
    const bySpec = new Map(added);
    const removed: Entry[] = [];
    for (const manifest of merged) {
      const carried = (await this.live(manifest)).map((entry) => {
        if (!doomed.has(entry.data_file.file_path)) return { ...entry, status: EXISTING };
        removed.push(entry);
        return { ...entry, status: DELETED, snapshot_id: context.snapshot['snapshot-id'] };
      });
      bySpec.set(manifest.partition_spec_id, [...(bySpec.get(manifest.partition_spec_id) ?? []), ...carried]);
    }
    if (removed.length !== doomed.size)
      throw new Error(`a file to be replaced is not in ${this.folder.url}'s manifests`);
    const planned: Planned = { manifests: [], removed, files: [] };
    for (const [specId, entries] of bySpec) {
      const spec = specs.find((candidate) => candidate['spec-id'] === specId) as Spec;
      for (const [kind, some] of Object.entries(this.split(entries, change.marks.commit))) {
        if (some.length === 0) continue;
        const { body, line } = writeManifest(some, spec, context);
        const key = `metadata/${nameOf(change.marks, body)}${SUFFIXES[kind as Kind]}`;
        const manifest = { ...line, manifest_path: this.folder.url + key };
        planned.files.push([key, body]);
        planned.manifests.push(manifest);
        if (kind === 'open')
          this.entries.set(
            manifest.manifest_path,
            some.filter(({ status }) => status !== DELETED),
          );
      }
    }
    const isEmpty = (manifest: Manifest): boolean => manifest.added_files_count + manifest.existing_files_count === 0;
    planned.manifests.push(...before.filter((manifest) => !merged.includes(manifest) && !isEmpty(manifest)));
    return planned;
  }

  /** The open manifests; the sealed ones too in the rare case that another format has replaced one of their files. */
  private async toMerge(before: readonly Manifest[], doomed: Set<string>): Promise<Manifest[]> {
    const found = (await this.open(before)).filter((entry) => doomed.has(entry.data_file.file_path)).length;
    return before.filter(
      (manifest) => this.isOwn(manifest, 'open') || (found < doomed.size && this.isOwn(manifest, 'sealed')),
    );
  }

  private split(entries: Entry[], commit: number): { open: Entry[]; sealed: Entry[] } {
    const madeAt = (entry: Entry): number =>
      commitOf(this.folder.keyOf(entry.data_file.file_path) ?? '', this.marks) ?? 0;
    const existing = entries
      .filter(({ status }) => status === EXISTING)
      .sort((one, other) => madeAt(one) - madeAt(other));
    const old = existing.filter((entry) => commit - madeAt(entry) > SEAL_AFTER_COMMITS).length;
    const count = Math.max(old, existing.length - MAX_OPEN_FILES);
    const sealed = new Set(count >= SEAL_FILES ? existing.slice(0, count) : []);
    return { open: entries.filter((entry) => !sealed.has(entry)), sealed: [...sealed] };
  }

  private isOwn({ manifest_path: url }: Manifest, kind: Kind): boolean {
    return url.endsWith(SUFFIXES[kind]) && commitOf(this.folder.keyOf(url) ?? '', this.marks) !== undefined;
  }

  private read(url: string): Promise<Uint8Array> {
    const key = this.folder.keyOf(url);
    if (key === undefined) throw new Error(`${url} is outside its table's folder, ${this.folder.url}`);
    return this.folder.read(key);
  }
}

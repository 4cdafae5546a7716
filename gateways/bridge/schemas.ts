/**
 * Carries schemas from one registry to the other. A record names its schema by an id that means something else, or
 * nothing, on the other side; so the schema is registered there, and the record is given the id that it gets.
 */
import { LRUCache } from 'lru-cache';
import { messageOf } from '../../core/host.ts';
import { RegistryCode, RegistryError } from '../../core/registry/errors.ts';
import type { SchemaBody, SubjectReference } from '../../core/registry/lookup.ts';
import type { RemoteRegistry } from '../../core/registry/remote.ts';
import { readSchemaName, type SchemaName } from '../../core/registry/wire.ts';
import { MAX_REFERENCES } from '../../core/schemas/limits.ts';
import type { SideName } from '../../core/schemas/model.ts';
import type { BindingAttributes } from './file/attributes.ts';
import { headerOf, type Message, Refusal } from './message.ts';

interface Registration {
  id: number;
  version: number;
  guid?: string;
}

const ID_BYTES = 5;
const GUID_BYTES = 17;
const MAX_CACHED = 10_000;
/** How long it takes to notice that a topic's keys have gained a subject. */
const NO_SUBJECT_MS = 60_000;
const MAX_EARLIER_VERSIONS = 100;
const HEADERS = { key: '__key_schema_id', value: '__value_schema_id' };
const REFUSING_STATUSES = [409, 413, 422];

function subjectPath(subject: string): string {
  return `/subjects/${encodeURIComponent(subject)}`;
}

function bodyOf({ format, text, references }: SchemaBody): object {
  return { schemaType: format, schema: text, references };
}

function isRefusal(error: unknown): boolean {
  return error instanceof RegistryError && REFUSING_STATUSES.includes(error.status);
}

/** Gives nothing for what the registry says it lacks. */
async function found<Reply>(request: Promise<Reply>): Promise<Reply | undefined> {
  return request.catch((error) => {
    if (error instanceof RegistryError && error.status === 404 && error.code !== RegistryCode.notFound)
      return undefined;
    throw error;
  });
}

/** Copies schemas, one at a time, so that a subject's versions keep their order. */
export class SchemaCarrier {
  private readonly from: RemoteRegistry;
  private readonly to: RemoteRegistry;
  /** Whether new subjects may be told to accept whatever the source has accepted. */
  private readonly ownsSubjects: boolean;
  /** Keeps referenced schemas out of the target's own subjects of the same names. */
  private readonly prefix: string;
  private readonly copied = new LRUCache<string, Registration>({ max: MAX_CACHED });
  private last: Promise<unknown> = Promise.resolve();

  constructor(from: RemoteRegistry, to: RemoteRegistry, { ownsSubjects = false, prefix = '' } = {}) {
    this.from = from;
    this.to = to;
    this.ownsSubjects = ownsSubjects;
    this.prefix = prefix;
  }

  async hasSubject(subject: string): Promise<boolean> {
    return (await this.from.latest(subject)) !== undefined;
  }

  /** Throws `Refusal` for a schema that the source lacks, or that the target will not have. */
  carry(name: SchemaName, fromSubject: string, toSubject: string): Promise<Registration> {
    const work = async (): Promise<Registration> => {
      const schema = await (typeof name === 'number' ? this.from.byId(name) : this.from.byGuid(name));
      if (!schema) throw new Refusal(`the registry at ${this.from.url} has no schema ${name}`);
      try {
        await this.copyEarlier(schema, fromSubject, toSubject);
        return await this.register(schema, toSubject, 0);
      } catch (error) {
        throw isRefusal(error) ? new Refusal(`schema ${name} cannot be copied: ${messageOf(error)}`) : error;
      }
    };
    const result = this.last.then(work);
    this.last = result.catch(() => {});
    return result;
  }

  /** Records come in any order of their schemas, but a table takes its columns from the subject's latest version. */
  private async copyEarlier(schema: SchemaBody, fromSubject: string, toSubject: string): Promise<void> {
    const path = subjectPath(fromSubject);
    const own = await found(this.from.request<Registration>('POST', `${path}?deleted=true`, bodyOf(schema)));
    if (!own) return;
    const versions = await this.from.request<number[]>('GET', `${path}/versions?deleted=true`);
    for (const version of versions.filter((one) => one < own.version).slice(-MAX_EARLIER_VERSIONS)) {
      // One that the target will not have matters only once a record uses it.
      await this.copyVersion(fromSubject, version, toSubject, 0).catch((error) => {
        if (!isRefusal(error)) throw error;
      });
    }
  }

  private async copyVersion(subject: string, version: number, toSubject: string, depth: number): Promise<Registration> {
    const key = JSON.stringify([subject, version, toSubject]);
    let registration = this.copied.get(key);
    if (!registration) {
      if (depth > MAX_REFERENCES) throw new Refusal(`the references of ${subject} go more than ${MAX_REFERENCES} deep`);
      const schema = await this.from.byVersion(subject, version);
      if (!schema) throw new Refusal(`the registry at ${this.from.url} has no version ${version} of ${subject}`);
      registration = await this.register(schema, toSubject, depth);
      this.copied.set(key, registration);
    }
    return registration;
  }

  private async register(schema: SchemaBody, subject: string, depth: number): Promise<Registration> {
    const references: SubjectReference[] = [];
    for (const reference of schema.references) {
      const target = this.prefix + reference.subject;
      const { version } = await this.copyVersion(reference.subject, reference.version, target, depth + 1);
      references.push({ name: reference.name, subject: target, version });
    }
    const [path, body] = [subjectPath(subject), bodyOf({ ...schema, references })];
    const known = await found(this.to.request<Registration>('POST', path, body));
    if (known) return known;
    if (this.ownsSubjects && !(await this.to.latest(subject))) {
      await this.to.request('PUT', `/config/${encodeURIComponent(subject)}`, { compatibility: 'NONE' });
    }
    await this.to.request('POST', `${path}/versions`, body);
    return this.to.request<Registration>('POST', path, body);
  }
}

/** The ids of one side, on the way from one topic to another. */
class SideIds {
  private readonly carrier: SchemaCarrier;
  private readonly side: SideName;
  private readonly subjects: [from: string, to: string];
  /** No larger than the source's registry. */
  private readonly names = new Map<SchemaName, Buffer>();
  /** A key such as a small 64-bit number looks like a schema id, so by default its subject must exist. */
  private hasSchemas: boolean;
  private plainUntilMs = 0;

  constructor(carrier: SchemaCarrier, side: SideName, [from, to]: [string, string], hasSchemas: boolean) {
    this.carrier = carrier;
    this.side = side;
    this.subjects = [`${from}-${side}`, `${to}-${side}`];
    this.hasSchemas = hasSchemas;
  }

  /** Gives what must be waited for before `rewrite`. */
  prepare(message: Message): Promise<void> | undefined {
    const name = this.nameIn(this.holderIn(message));
    if (name === undefined || this.names.has(name)) return undefined;
    return this.hasSchemas || Date.now() >= this.plainUntilMs ? this.learn(name) : undefined;
  }

  /** In place: the new name is as long as the old. */
  rewrite(message: Message): void {
    const holder = this.holderIn(message);
    const name = this.nameIn(holder);
    const translated = name === undefined ? undefined : this.names.get(name);
    if (translated) holder?.set(translated, 1);
  }

  private holderIn(message: Message): Uint8Array | null {
    const payload = message[this.side];
    const header = payload && headerOf(message.headers, HEADERS[this.side]);
    return header ?? (payload?.[0] === 0 ? payload : null);
  }

  private nameIn(holder: Uint8Array | null): SchemaName | undefined {
    const isWhole = holder && holder.length >= (holder[0] === 0 ? ID_BYTES : GUID_BYTES) && holder[0] <= 1;
    return isWhole ? readSchemaName(holder, 0, holder.length) : undefined;
  }

  private async learn(name: SchemaName): Promise<void> {
    this.hasSchemas ||= await this.carrier.hasSubject(this.subjects[0]);
    this.plainUntilMs = Date.now() + NO_SUBJECT_MS;
    if (!this.hasSchemas) return;
    const { id, guid } = await this.carrier.carry(name, ...this.subjects);
    const hex = typeof name === 'number' ? id.toString(16).padStart(8, '0') : guid?.replaceAll('-', '');
    if (!hex) throw new Refusal("the record names its schema by a GUID, and the target's registry has none");
    this.names.set(name, Buffer.from(hex, 'hex'));
  }
}

/** Rewrites the schema ids of the records that go from one topic to another. */
export class SchemaIds {
  private readonly sides: SideIds[] = [];

  /** A key that the binding makes anew has no schema. */
  constructor(
    carrier: SchemaCarrier,
    topics: [from: string, to: string],
    binding: BindingAttributes,
    keepsKey: boolean,
  ) {
    const { keySchemaEnabled = keepsKey ? undefined : false, valueSchemaEnabled } = binding;
    if (keySchemaEnabled !== false) this.sides.push(new SideIds(carrier, 'key', topics, keySchemaEnabled === true));
    if (valueSchemaEnabled) this.sides.push(new SideIds(carrier, 'value', topics, true));
  }

  /** Rewrites a record, or else leaves it as it is and gives what to wait for before asking again. */
  translate(message: Message): Promise<void> | undefined {
    for (const side of this.sides) {
      const wait = side.prepare(message);
      if (wait) return wait;
    }
    for (const side of this.sides) side.rewrite(message);
    return undefined;
  }
}

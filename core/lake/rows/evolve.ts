/**
 * Finds or adds the column for each field of a writer's schema. Columns are only ever added, widened or renamed, so
 * every file that was written stays readable. A field whose type no longer fits its column gets a second one.
 */
import { type Field as Declared, fieldsOf, type Type } from '../../schemas/model.ts';
import { decimalOf, decimalType, type Field, type TableSchema } from '../schema.ts';

/** Where a declared field's values go. A field that is only ever null, or a flattened record, has no column. */
export interface Binding {
  readonly declared: Declared;
  readonly columnId?: number;
  readonly children: readonly Binding[];
}

export interface Rules {
  /** Delta readers find a column by name and expect its type exactly, and Delta has no UUID. */
  readonly forDelta: boolean;
  /** Set when records are flattened. */
  readonly separator?: string;
  /** Only the newest schema names columns; otherwise old and new writers would take turns at it. */
  readonly mayRename: boolean;
}

const MAX_FIELD_ID = 10_000;
const MAX_PRECISION = 38;

/** Changes the schema in place. */
export function evolve(schema: TableSchema, declared: readonly Declared[], rules: Rules): Binding[] {
  return new Evolution(schema, rules).fields(declared, '', schema.fields, rules.separator);
}

function columnType(type: Type, forDelta: boolean): string {
  switch (type.kind) {
    case 'record':
    case 'union':
      return 'struct';
    case 'null':
      return 'boolean';
    case 'ulong':
      return 'decimal(20, 0)';
    // Spark refuses a whole table for one column of Iceberg's `time`.
    case 'time':
      return 'long';
    case 'decimal':
      return type.precision > MAX_PRECISION ? 'string' : decimalType(type);
    case 'timestamp':
      return type.utc ? 'timestamptz' : 'timestamp';
    case 'uuid':
      return forDelta ? 'string' : 'uuid';
    case 'enum':
    case 'json':
      return 'string';
    case 'bytes':
    case 'fixed':
      return 'binary';
    default:
      return type.kind;
  }
}

/** Whether every value of one primitive type is also a value of another, in Iceberg's sense. */
function widens(from: string, to: string): boolean {
  const [narrow, wide] = [decimalOf(from), decimalOf(to)];
  if (narrow && wide) return narrow.scale === wide.scale && narrow.precision <= wide.precision;
  return (from === 'int' && to === 'long') || (from === 'float' && to === 'double');
}

/** Delta forbids most of these in a name, and Iceberg reads a dot as a step into a struct. */
function safeName(name: string): string {
  return name.replace(/[\p{Cc} ,;{}()=.]/gu, '_').slice(0, 255) || '_';
}

/** A declared field that needs a column. */
interface Member {
  readonly field: Declared;
  readonly name: string;
  /** What else its column may be known as. */
  readonly number: string[];
  readonly aliases: string[];
}

function isFlattened({ type }: Declared, separator: string | undefined): boolean {
  return separator !== undefined && (type.kind === 'record' || type.kind === 'union') && type.fields.length > 0;
}

function membersOf(
  declared: readonly Declared[],
  record: string,
  separator: string | undefined,
  prefix = '',
): Member[] {
  return declared.flatMap((field) => {
    const { type } = field;
    const name = prefix + safeName(field.name);
    if (isFlattened(field, separator)) return membersOf(fieldsOf(type), recordName(type), separator, name + separator);
    const number = field.number === undefined ? [] : [`${prefix}${record}#${field.number}`];
    const aliases = (field.aliases ?? []).map((alias) => prefix + safeName(alias));
    return type.kind === 'null' ? [] : [{ field, name, number, aliases }];
  });
}

class Evolution {
  private readonly schema: TableSchema;
  private readonly rules: Rules;
  private readonly claimed = new Set<Field>();

  constructor(schema: TableSchema, rules: Rules) {
    this.schema = schema;
    this.rules = rules;
  }

  /** Names are matched for all fields first, so that a renamed or a new field never takes another's column. */
  fields(declared: readonly Declared[], record: string, columns: Field[], separator?: string): Binding[] {
    const members = membersOf(declared, record, separator);
    const byName = new Map(columns.map((column) => [column.name, column]));
    const named = members.map(({ field, name }) => {
      const column = byName.get(name);
      return column && this.claim(field.type, column) ? column : undefined;
    });
    const reserved = new Set(members.map(({ name }) => name));
    const bindings = members.map(({ field, name, number, aliases }, index) => {
      const column =
        named[index] ??
        this.renamed(field.type, name, [name, ...number, ...aliases], columns) ??
        this.other(field, name, columns, reserved);
      if (!this.rules.forDelta) remember(column, number);
      return this.bind(field, column);
    });
    let next = 0;
    const nested = (field: Declared): Binding => {
      if (isFlattened(field, separator)) return { declared: field, children: fieldsOf(field.type).map(nested) };
      return field.type.kind === 'null' ? { declared: field, children: [] } : bindings[next++];
    };
    return declared.map(nested);
  }

  private renamed(type: Type, name: string, identities: string[], columns: Field[]): Field | undefined {
    if (this.rules.forDelta || columns.some((column) => sameName(column.name, name))) return undefined;
    const found = columns.find(
      (column) =>
        identities.some((identity) => identity === column.name || column.knownAs?.includes(identity)) &&
        this.claim(type, column),
    );
    if (found && this.rules.mayRename) {
      remember(found, [found.name]);
      found.name = name;
    }
    return found;
  }

  /** The first of `name`, `name_type`, `name_type_2` and so on that fits or is free. */
  private other(field: Declared, name: string, columns: Field[], reserved: Set<string>): Field {
    const typed = `${name}_${columnType(field.type, this.rules.forDelta).replace(/\(.*/, '')}`;
    for (let attempt = 0; ; attempt++) {
      const candidate = [name, typed][attempt] ?? `${typed}_${attempt}`;
      if (attempt > 0 && reserved.has(candidate)) continue;
      const taken = columns.find((column) => sameName(column.name, candidate));
      if (taken?.name === candidate && this.claim(field.type, taken)) return taken;
      if (taken) continue;
      const column = this.create(candidate, field);
      columns.push(column);
      this.claimed.add(column);
      return column;
    }
  }

  private create(name: string, { type, doc }: Pick<Declared, 'type' | 'doc'>): Field {
    if (this.schema.lastId >= MAX_FIELD_ID) throw new RangeError(`the table would have over ${MAX_FIELD_ID} columns`);
    const id = ++this.schema.lastId;
    const names = type.kind === 'list' ? ['element'] : type.kind === 'map' ? ['key', 'value'] : [];
    const children = names.map((child, index) => this.create(child, fieldsOf(type)[index]));
    return { id, name, type: columnType(type, this.rules.forDelta), children, ...(doc ? { doc } : {}) };
  }

  private claim(type: Type, column: Field): boolean {
    if (this.claimed.has(column) || !this.fits(type, column, !this.rules.forDelta)) return false;
    this.claimed.add(column);
    return true;
  }

  private fits(type: Type, column: Field, mayWiden: boolean): boolean {
    const wanted = columnType(type, this.rules.forDelta);
    if (wanted !== column.type) {
      const holds =
        (type.kind === 'uuid' && column.type === 'string') || (wanted === 'int' && column.type === 'double');
      return holds || widens(wanted, column.type) || (mayWiden && widens(column.type, wanted));
    }
    if (type.kind !== 'list' && type.kind !== 'map') return true;
    return type.fields.every((child, index) =>
      this.fits(child.type, column.children[index], mayWiden && column.children[index].name !== 'key'),
    );
  }

  private bind(declared: Declared, column: Field): Binding {
    const { type } = declared;
    const wanted = columnType(type, this.rules.forDelta);
    if (widens(column.type, wanted)) column.type = wanted;
    if (column.type !== 'struct') {
      const children = fieldsOf(type).map((child, index) => this.bind(child, column.children[index]));
      return { declared, columnId: column.id, children };
    }
    const children = this.fields(fieldsOf(type), recordName(type), column.children);
    // Parquet has no empty struct, and a reader should still see whether this one was there.
    if (column.children.length === 0) column.children.push(this.create('_empty', { type: { kind: 'null' } }));
    return { declared, columnId: column.id, children };
  }
}

function recordName(type: Type): string {
  return type.kind === 'record' ? type.name : '';
}

/** Most readers ignore case. */
function sameName(one: string, other: string): boolean {
  return one.length === other.length && one.toLowerCase() === other.toLowerCase();
}

function remember(column: Field, identities: string[]): void {
  if (identities.length > 0) column.knownAs = [...new Set([...(column.knownAs ?? []), ...identities])];
}

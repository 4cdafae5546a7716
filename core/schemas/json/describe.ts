/**
 * The columns of a JSON Schema. A schema only constrains, so these are the narrowest types that hold all that it
 * allows; where no type does, the column is JSON text.
 */
import { stringifyJson } from '../json-value.ts';
import { MAX_FIELDS } from '../limits.ts';
import { type Field, MAP_KEY, type Type } from '../model.ts';
import { decimalParts } from '../scalars.ts';
import { ANY_TYPE, FRACTION, type Rule, TYPES, typeNames, typeOf } from './rule.ts';

const JSON_TEXT: Type = { kind: 'json' };
const FORMAT_TYPES: Record<string, Type> = {
  date: { kind: 'date' },
  'date-time': { kind: 'timestamp', utc: true },
  uuid: { kind: 'uuid' },
};
const DECIMAL_DIGITS = 38;
/** Combining rules can make exponentially many types. Past this much work, what remains is JSON text. */
const MAX_STEPS = 1_000_000;

export function describe(root: Rule): Field {
  return new Describer().graph(root);
}

class Describer {
  private readonly possible = new Map<Rule, number>();
  private readonly ids = new Map<Rule, number>();
  /** Containers by the rules that shape them, which closes the cycles. Their fields are filled in from this queue. */
  private readonly containers = new Map<string, { type: Type; fill(): void }>();
  private steps = 0;

  graph(root: Rule): Field {
    const graph = this.field('value', [root], false);
    for (const { fill } of this.containers.values()) fill();
    return graph;
  }

  /** The value must satisfy all of the rules. */
  private field(name: string, rules: readonly Rule[], optional: boolean): Field {
    const declared = rules.length > 0 ? spell(rules[0]) : 'any';
    if (this.steps > MAX_STEPS) return { name, type: JSON_TEXT, nullable: true, declared };
    const parts = this.parts(rules, ANY_TYPE);
    let types = rules.reduce((all, rule) => all & this.typesOf(rule), ANY_TYPE);
    // People leave out "type" where "properties" or "items" makes it plain.
    if (types === ANY_TYPE && parts.some((part) => part.object?.properties.size)) types = TYPES.object | TYPES.null;
    if (types === ANY_TYPE && parts.some((part) => part.array?.items)) types = TYPES.array | TYPES.null;
    const doc = parts.map(({ json }) => json.description).find((text) => typeof text === 'string');
    const nullable = optional || (types & TYPES.null) !== 0;
    const present = (types & FRACTION ? types | TYPES.integer : types) & ~TYPES.null;
    if (present === (ANY_TYPE & ~TYPES.null)) return { name, type: JSON_TEXT, nullable, declared, doc };
    const branches = typeNames(present).map((name) => {
      const bits = TYPES[name as keyof typeof TYPES];
      return { name, type: this.type(bits, this.parts(rules, bits)), nullable: false, declared: name };
    });
    const type: Type =
      branches.length > 1 ? { kind: 'union', fields: branches } : (branches[0]?.type ?? { kind: 'null' });
    return { name, type, nullable: nullable || branches.length === 0, declared, doc };
  }

  private typesOf(rule: Rule): number {
    let types = this.possible.get(rule);
    if (types === undefined) {
      types = rule.all.reduce((all, part) => all & this.typesOf(part), rule.types);
      if (rule.values) types &= [...rule.values.values()].reduce<number>((any, value) => any | typeOf(value), 0);
      for (const { options } of rule.choices) types &= options.reduce((any, option) => any | this.typesOf(option), 0);
      this.possible.set(rule, types);
    }
    return types;
  }

  /** Every rule that a value of these types is sure to satisfy, which includes an option that alone allows them. */
  private parts(rules: readonly Rule[], types: number): Rule[] {
    const parts = new Set(rules);
    for (const part of parts) {
      this.steps += 1 + part.all.length;
      for (const inner of part.all) parts.add(inner);
      for (const { options } of part.choices) {
        this.steps += options.length;
        const fitting = options.filter((option) => this.typesOf(option) & types);
        if (fitting.length === 1) parts.add(fitting[0]);
      }
    }
    return [...parts];
  }

  private type(bits: number, parts: Rule[]): Type {
    if (bits === TYPES.boolean) return { kind: 'boolean' };
    if (bits === TYPES.integer) return { kind: 'long' };
    if (bits === TYPES.number) return numberType(parts);
    if (bits === TYPES.object) return this.objectType(parts);
    if (bits === TYPES.array) {
      const shaping = parts.filter((part) => part.array?.items && part.array.prefix.length === 0);
      const items = shaping.flatMap((part) => part.array?.items ?? []);
      return this.container('list', shaping, () => [this.field('element', items, false)]);
    }
    const values = parts.find((part) => part.values)?.values;
    this.steps += values?.size ?? 0;
    if (values) return { kind: 'enum', symbols: [...values.values()].filter((value) => typeof value === 'string') };
    return FORMAT_TYPES[parts.map((part) => part.string?.format).find(Boolean) ?? ''] ?? { kind: 'string' };
  }

  private objectType(parts: Rule[]): Type {
    const shaping = parts.filter((part) => part.object ?? part.unevaluatedProperties);
    const objects = parts.flatMap((part) => part.object ?? []);
    const names = new Set(objects.flatMap(({ properties }) => [...properties.keys()]));
    this.steps += names.size * objects.length;
    if (names.size >= MAX_FIELDS || this.steps > MAX_STEPS) return JSON_TEXT;
    if (names.size === 0) {
      const values = objects.flatMap(({ additional, patterns }) =>
        additional && !patterns.length ? [additional] : [],
      );
      if (values.every((rule) => [0, ANY_TYPE].includes(this.typesOf(rule)) && !rule.object)) return JSON_TEXT;
      return this.container('map', shaping, () => [MAP_KEY, this.field('value', values, false)]);
    }
    const closed = isClosed(parts);
    return this.container(
      'record',
      shaping,
      () => {
        const required = new Set(objects.flatMap((object) => object.required));
        const fields = [...names].map((name) => {
          const rules = objects.flatMap(({ properties }) => properties.get(name) ?? []);
          return this.field(name, rules, !required.has(name));
        });
        let name = '_extra';
        while (names.has(name)) name = `_${name}`;
        return closed ? fields : [...fields, { name, type: JSON_TEXT, nullable: true, declared: 'any', rest: true }];
      },
      closed,
    );
  }

  private container(kind: 'record' | 'list' | 'map', shaping: Rule[], children: () => Field[], closed = false): Type {
    if (shaping.length === 0) return JSON_TEXT;
    for (const rule of shaping) if (!this.ids.has(rule)) this.ids.set(rule, this.ids.size);
    const key = `${kind} ${closed} ${shaping.map((rule) => this.ids.get(rule))}`;
    const fields: Field[] = [];
    const name = shaping.map(({ json }) => json.title).find((title) => typeof title === 'string') ?? 'object';
    const entry = this.containers.get(key) ?? {
      type: (kind === 'record' ? { kind, name, fields } : { kind, fields }) as Type,
      fill: () => fields.push(...children()),
    };
    this.containers.set(key, entry);
    return entry.type;
  }
}

/** Whether an object can have no property beyond those that the parts declare. */
function isClosed(parts: Rule[]): boolean {
  if (parts.some(({ object }) => object?.additional?.types === 0 && object.patterns.length === 0)) return true;
  const widens = ({ object, choices, condition, unevaluatedProperties }: Rule): boolean =>
    Boolean(object?.patterns.length || object?.additional || object?.dependents.size || choices.length || condition) ||
    Boolean(unevaluatedProperties?.types);
  return parts.some((part) => part.unevaluatedProperties) && !parts.some(widens);
}

/** A number that must be a multiple of 0.01, say, is an amount that a double would round. */
function numberType(parts: Rule[]): Type {
  const unit = parts.map((part) => part.number?.multipleOf).find(Boolean);
  const scale = -(decimalParts(unit ?? '')?.exponent ?? 0);
  return scale > 0 && scale <= DECIMAL_DIGITS / 2
    ? { kind: 'decimal', precision: DECIMAL_DIGITS, scale }
    : { kind: 'double' };
}

function spell({ json }: Rule): string {
  const declared = json.type ?? json.$ref ?? ['enum', 'const', 'oneOf', 'anyOf', 'allOf'].find((word) => word in json);
  return typeof declared === 'string' ? declared : declared ? stringifyJson(declared) : 'any';
}

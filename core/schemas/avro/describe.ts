/** Avro types in the neutral model. */
import { type Field, MAP_KEY, type Type } from '../model.ts';
import type { AvroType } from './types.ts';

/** The neutral type, with its `fields`, if it has any, still to be filled. */
export function outline(type: AvroType, fields: Field[] = []): Type {
  switch (type.meaning) {
    case 'record':
      return { kind: 'record', name: type.name, fields };
    case 'array':
    case 'map':
    case 'union':
      return { kind: type.meaning === 'array' ? 'list' : type.meaning, fields } as Type;
    case 'enum':
      return { kind: 'enum', symbols: [...type.symbols.keys()] };
    case 'fixed':
      return { kind: 'fixed', sizeBytes: type.sizeBytes };
    case 'decimal':
      return { kind: 'decimal', precision: type.precision, scale: type.scale };
    case 'timestamp':
      return { kind: 'timestamp', utc: type.utc };
    default:
      return { kind: type.meaning };
  }
}

/** A graph, with a cycle wherever the schema has one. It is built from a queue: chains of names can be very long. */
export function describe(root: AvroType, declared: string): Field {
  const types = new Map<AvroType, { type: Type; fields: Field[] }>();
  const place = (name: string, avro: AvroType, declared = avro.name): Field => {
    const branches = avro.kind === 'union' ? avro.branches : [avro];
    const nullable = avro.kind === 'null' || avro.nullBranch >= 0;
    if (branches.length === 0) return { name, type: { kind: 'null' }, nullable, declared };
    const content = branches.length === 1 ? branches[0] : avro;
    const fields: Field[] = [];
    const entry = types.get(content) ?? { type: outline(content, fields), fields };
    types.set(content, entry);
    return { name, type: entry.type, nullable, declared };
  };
  const graph = { ...place('value', root, declared), doc: root.doc };
  for (const [avro, { fields }] of types) {
    if (avro.kind === 'array') fields.push(place('element', avro.children[0]));
    else if (avro.kind === 'map') fields.push(MAP_KEY, place('value', avro.children[0]));
    else if (avro.kind === 'union') fields.push(...avro.branches.map((branch) => place(branch.name, branch)));
    for (const { name, type, declared, doc, aliases } of avro.fields.values()) {
      fields.push({ ...place(name, type, declared), doc, aliases });
    }
  }
  return graph;
}

/** Whole keys and values, with whatever frames them. */
import { InvalidDataError, type Schema, type Side, type SideName } from './model.ts';

/** The record header that can name a payload's schema in place of a prefix. */
const SCHEMA_HEADERS: Record<SideName, string> = { key: '__key_schema_id', value: '__value_schema_id' };

export interface PayloadHeader {
  key: string;
  value: Uint8Array | null;
}

export function schemaHeader(name: SideName, headers: readonly PayloadHeader[]): Uint8Array | undefined {
  return headers.findLast(({ key }) => key === SCHEMA_HEADERS[name])?.value ?? undefined;
}

/** A key or value that is not null, as one line of JSON text. */
export async function payloadToJson(
  side: Side,
  name: SideName,
  payload: Uint8Array,
  headers: readonly PayloadHeader[] = [],
): Promise<string> {
  const { schema, prefixBytes } = await side.framing(payload, 0, payload.length, schemaHeader(name, headers));
  return schema.toJson(payload.subarray(prefixBytes));
}

export function isValid(schema: Schema, source: Uint8Array, start: number, end: number): boolean {
  try {
    schema.validate(source, start, end);
    return true;
  } catch (error) {
    if (error instanceof InvalidDataError) return false;
    throw error;
  }
}

/** Headers and bodies. Encoders give a frame with its size prefix; decoders take one without, as the splitter gives it. */
import type { Api, RequestInit, RequestOf, ResponseInit, ResponseOf } from './api.ts';
import { asBuffer } from './bytes.ts';
import { Reader } from './reader.ts';
import { string, struct } from './types.ts';
import { Writer } from './writer.ts';

export interface RequestHeader {
  apiKey: number;
  version: number;
  correlationId: number;
  clientId: string | null;
}

/** The prefix that gives a frame's size. */
export const SIZE_BYTES = 4;

/** The client id keeps its fixed-width length in every version, so that any broker can read any header. */
const clientId = string.nullable().codec(0, false);
const headerTags = struct({}).codec(0, true);
/** Its response header has no tags, so that a client which guessed too new a version can read the refusal. */
const API_VERSIONS_KEY = 18;

function sealed(writer: Writer): Uint8Array[] {
  const frame = writer.finish();
  asBuffer(frame[0]).writeInt32BE(writer.size - SIZE_BYTES);
  return frame;
}

/** Reads as much of a request as is the same for every API and version. */
export function readRequestHeader(reader: Reader): RequestHeader {
  return {
    apiKey: reader.int16(),
    version: reader.int16(),
    correlationId: reader.int32(),
    clientId: clientId.read(reader),
  };
}

/** Reads what follows `readRequestHeader`. */
export function readRequestBody<A extends Api>(api: A, version: number, reader: Reader): RequestOf<A> {
  const flexible = version >= api.flexibleFrom;
  if (flexible) headerTags.read(reader);
  return api.request.codec(version, flexible).read(reader) as RequestOf<A>;
}

export function encodeRequest<A extends Api>(
  api: A,
  header: Omit<RequestHeader, 'apiKey'>,
  body: RequestInit<A>,
): Uint8Array[] {
  const flexible = header.version >= api.flexibleFrom;
  const writer = new Writer();
  writer.int32(0);
  writer.int16(api.key);
  writer.int16(header.version);
  writer.int32(header.correlationId);
  clientId.write(writer, header.clientId);
  if (flexible) headerTags.write(writer, {});
  api.request.codec(header.version, flexible).write(writer, body as never);
  return sealed(writer);
}

export function encodeResponse<A extends Api>(
  api: A,
  { version, correlationId }: Pick<RequestHeader, 'version' | 'correlationId'>,
  body: ResponseInit<A>,
  writer: Writer = new Writer(),
): Uint8Array[] {
  const flexible = version >= api.flexibleFrom;
  writer.int32(0);
  writer.int32(correlationId);
  if (flexible && api.key !== API_VERSIONS_KEY) headerTags.write(writer, {});
  api.response.codec(version, flexible).write(writer, body as never);
  return sealed(writer);
}

export function decodeResponse<A extends Api>(
  api: A,
  version: number,
  frame: Uint8Array,
): { correlationId: number; body: ResponseOf<A> } {
  const flexible = version >= api.flexibleFrom;
  const reader = new Reader(frame);
  const correlationId = reader.int32();
  if (flexible && api.key !== API_VERSIONS_KEY) headerTags.read(reader);
  return { correlationId, body: api.response.codec(version, flexible).read(reader) as ResponseOf<A> };
}

/** After SaslHandshake version 0, older clients send and expect SASL messages with no Kafka header. */
import { Buffer } from 'node:buffer';
import { type Chunks, join } from '../core/protocol/bytes.ts';
import { decodeResponse, encodeRequest, SIZE_BYTES } from '../core/protocol/frames.ts';
import { SaslAuthenticate } from '../core/protocol/messages/sasl-authenticate.ts';
import { SaslHandshake } from '../core/protocol/messages/sasl-handshake.ts';
import type { Request } from './connection.ts';

const VERSION_AT = 2;

/** For a request that was answered, and so has a whole header. */
export function beginsBareSasl({ apiKey, frame }: Request): boolean {
  return apiKey === SaslHandshake.key && frame.readInt16BE(VERSION_AT) === 0;
}

/** A bare message as a request, without its size prefix. */
export function dress(authBytes: Uint8Array): Buffer {
  const frame = encodeRequest(SaslAuthenticate, { version: 0, correlationId: 0, clientId: null }, { authBytes });
  return Buffer.concat(frame).subarray(SIZE_BYTES);
}

/** The bare message of a response. */
export function undress(frame: Chunks): Chunks {
  const { authBytes } = decodeResponse(SaslAuthenticate, 0, join(frame).subarray(SIZE_BYTES)).body;
  const size = Buffer.alloc(SIZE_BYTES);
  size.writeInt32BE(authBytes.length);
  return [size, authBytes];
}

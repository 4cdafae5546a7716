/** Values that the file only points at. Nothing here puts a value into a message. */
import { resolve } from 'node:path';
import { z } from 'zod';
import type { Env } from '../../../core/setting.ts';
import { readSecret } from '../../../core/text-file.ts';
import { isMapping } from '../../../resources/fields.ts';

export type Source = { from: 'text' | 'env' | 'file'; name: string };

/** Where variables and relative paths are looked up. */
export interface Surroundings {
  env: Env;
  folder: string;
}

function source(isSecret: boolean): z.ZodType<Source> {
  return z.unknown().transform((input, context): Source => {
    if (typeof input === 'string' && !isSecret) return { from: 'text', name: input };
    const entries = isMapping(input) ? Object.entries(input) : [];
    const [from, name] = entries.length === 1 ? [entries[0][0].toLowerCase(), entries[0][1]] : [];
    if ((from === 'env' || from === 'file') && typeof name === 'string') return { from, name };
    context.addIssue(`${isSecret ? 'is a secret, and must be' : 'must be text,'} {env: VARIABLE} or {file: PATH}`);
    return z.NEVER;
  });
}

export const sourced = source(false);
export const secret = source(true);

/** Throws if there is nothing there. */
export function textOf({ from, name }: Source, { env, folder }: Surroundings): string {
  const value = from === 'text' ? name : from === 'env' ? env[name] : readSecret(resolve(folder, name));
  if (value) return value;
  throw new Error({ text: 'it is empty', env: `the variable ${name} is not set`, file: `${name} is empty` }[from]);
}

/// <reference path="./hocon-parser.d.ts" />
import { pathToFileURL } from 'node:url';
import { messageOf } from '../../core/host.ts';
import { readText } from '../../core/text-file.ts';

/** Reads a HOCON file, with its includes and `${?ENV}` substitutions. */
export async function readHocon(path: string): Promise<unknown> {
  // The library reads the file itself, and would take one that is missing for an empty one.
  readText(path);
  const { default: parse } = await import('@pushcorn/hocon-parser');
  try {
    // Left to itself, the library goes by the file's extension, and gives the text of an unknown one unparsed.
    return await parse({ builder: 'config', url: pathToFileURL(path).href, strict: true });
  } catch (error) {
    // The library's message goes on to quote the file, which may hold a password.
    const message = messageOf(error);
    const line = /line: (\d+)/.exec(message)?.[1];
    throw new Error(`${path}${line ? `:${line}` : ''} is not valid HOCON: ${message.split(/[.!]? (?:\(|Token:)/)[0]}`);
  }
}

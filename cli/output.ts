/** Results go to standard output, and progress to standard error. */

export type Cell = string | number | null | undefined;

/** Text from a cluster may hold control characters, which would steer the terminal. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

export function print(lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${printable(line)}\n`).join(''));
}

export function warn(message: string): void {
  process.stderr.write(`wadi: ${printable(message)}\n`);
}

/** Prints a result as JSON for scripts, or as lines for people. */
export function present({ json }: { json?: boolean }, result: unknown, lines: () => readonly string[]): void {
  if (json) process.stdout.write(`${JSON.stringify(result, null, 2)}\n`);
  else print(lines());
}

/** Columns under a heading, with numbers to the right. `figures` are columns of numbers that are text already. */
export function table(heading: readonly string[], rows: readonly Cell[][], figures: readonly number[] = []): string[] {
  const texts = [heading, ...rows.map((row) => row.map((cell) => printable(String(cell ?? '-'))))];
  const columns = heading.map((_, at) => ({
    width: texts.reduce((widest, row) => Math.max(widest, row[at].length), 0),
    numeric: figures.includes(at) || rows.some((row) => typeof row[at] === 'number'),
  }));
  return texts.map((row) =>
    columns
      .map(({ width, numeric }, at) => (numeric ? row[at].padStart(width) : row[at].padEnd(width)))
      .join('  ')
      .trimEnd(),
  );
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

const PROGRESS_INTERVAL_MS = 1000;

/** While work lasts, keeps one line of a terminal up to date. */
export async function withProgress<T>(line: (() => string) | undefined, work: () => Promise<T>): Promise<T> {
  if (!line || !process.stderr.isTTY) return work();
  const timer = setInterval(() => process.stderr.write(`\r${line()}\x1b[K`), PROGRESS_INTERVAL_MS);
  try {
    return await work();
  } finally {
    clearInterval(timer);
    process.stderr.write('\r\x1b[K');
  }
}

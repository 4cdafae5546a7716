/** MQTT's topic names and filters. */

/** Far above real use. It bounds the depth of every walk through a trie. */
const MAX_LEVELS = 200;
const MAX_BYTES = 65_535;
const SHARE = '$share/';

function isWithinLimits(text: string): boolean {
  if (text.length < MAX_LEVELS) return text !== '';
  return Buffer.byteLength(text) <= MAX_BYTES && text.split('/').length <= MAX_LEVELS;
}

export function isTopicName(text: string): boolean {
  return isWithinLimits(text) && !/[+#\0]/.test(text);
}

export function isFilter(text: string): boolean {
  return isWithinLimits(text) && !/\0|[^/][+#]|\+[^/]|#./s.test(text);
}

export function isShared(filter: string): boolean {
  return filter.startsWith(SHARE);
}

/** What a subscription matches: all of it, or what follows `$share/group/`. Undefined if it is not valid. */
export function filterOf(subscription: string): string | undefined {
  const filter = isShared(subscription) ? /^\$share\/[^/+#\0]+\/(.*)$/s.exec(subscription)?.[1] : subscription;
  return filter !== undefined && isFilter(filter) ? filter : undefined;
}

/** Whether a filter's levels match a topic's. `isSame` compares a level that is no wildcard. */
export function levelsMatch(
  filter: readonly string[],
  topic: readonly string[],
  isSame: (wanted: string, level: string) => boolean = Object.is,
): boolean {
  for (const [index, wanted] of filter.entries()) {
    if (wanted === '#') return true;
    if (index >= topic.length || (wanted !== '+' && !isSame(wanted, topic[index]))) return false;
  }
  return filter.length === topic.length;
}

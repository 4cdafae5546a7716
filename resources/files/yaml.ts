/** Reads and writes YAML, and finds the line of a field. */
import * as yaml from 'js-yaml';
import { fold } from '../fields.ts';
import { InvalidResourcesError, type Path, type Place, pasteHint } from '../problems.ts';

const MAX_DEPTH = 100;
/** Beyond the size of the text itself. */
const MAX_ALIASED_VALUES = 2_000_000;

/** Every scalar but null stays text, so `007` and 9223372036854775807 arrive as they were written. */
export const AS_TEXT = yaml.FAILSAFE_SCHEMA.withTags(yaml.nullCoreTag, yaml.mergeTag);

/** The number, if printing it gives the same text again. */
export function exactNumber(text: string): number | undefined {
  return Number.isFinite(Number(text)) && String(Number(text)) === text ? Number(text) : undefined;
}

/** For values, which templates count with and branch on. */
export const AS_VALUES = AS_TEXT.withTags(
  yaml.boolCoreTag,
  yaml.defineScalarTag('tag:yaml.org,2002:float', {
    implicit: true,
    resolve: (source) => exactNumber(source) ?? yaml.NOT_RESOLVED,
    identify: () => false,
  }),
);

/** Aliases can make a small text stand for an endless value. */
function checkExpansion(root: unknown, budget: number): void {
  let left = budget;
  const visit = (value: unknown, depth: number): void => {
    if (--left < 0 || depth > MAX_DEPTH) throw new yaml.YAMLException('its aliases expand to too many values');
    if (typeof value === 'object' && value) for (const child of Object.values(value)) visit(child, depth + 1);
  };
  visit(root, 0);
}

/** The documents of one text. */
export class YamlText {
  readonly documents: unknown[];
  private readonly text: string;
  private readonly events: yaml.Event[];
  private readonly placeOfLine: (line?: number, column?: number) => Place;
  private index?: Map<string, [line: number, column: number]>;

  constructor(text: string, schema: yaml.Schema, placeOfLine: (line?: number, column?: number) => Place) {
    this.text = text;
    this.placeOfLine = placeOfLine;
    try {
      this.events = yaml.parseEvents(text, { maxDepth: MAX_DEPTH });
      this.documents = yaml.constructFromEvents(this.events, {
        source: text,
        schema,
        maxTotalMergeKeys: MAX_ALIASED_VALUES,
      });
      checkExpansion(this.documents, text.length + MAX_ALIASED_VALUES);
    } catch (error) {
      if (!(error instanceof yaml.YAMLException)) throw error;
      // The full message quotes the lines around, which may hold a password.
      const line = error.mark && error.mark.line + 1;
      throw new InvalidResourcesError([
        {
          name: 'yaml',
          message: error.reason + pasteHint(text, line),
          ...placeOfLine(line, error.mark && error.mark.column + 1),
        },
      ]);
    }
  }

  /** Where a field is written, or else the nearest that holds it. The path starts with the document's index. */
  placeOf(path: Path): Place {
    this.index ??= this.indexLines();
    const keys = path.map((key) => fold(String(key)));
    while (keys.length > 0 && !this.index.has(keys.join('\n'))) keys.pop();
    return this.placeOfLine(...(this.index.get(keys.join('\n')) ?? []));
  }

  /** The line of every path. Only needed once something is wrong. */
  private indexLines(): Map<string, [line: number, column: number]> {
    const lines = new Map<string, [line: number, column: number]>();
    const open = [{ prefix: '', isMapping: false, count: 0, key: '' }];
    let [line, lineStart, lineEnd] = [1, 0, this.text.indexOf('\n')];
    for (const event of this.events) {
      if (event.type === yaml.EVENT_DOCUMENT) continue;
      if (event.type === yaml.EVENT_POP) {
        if (open.length > 1) open.pop();
        continue;
      }
      const isScalar = event.type === yaml.EVENT_SCALAR;
      const offset = isScalar ? event.valueStart : 'start' in event ? event.start : event.anchorStart;
      for (; lineEnd >= 0 && lineEnd < offset; lineEnd = this.text.indexOf('\n', lineStart))
        [line, lineStart] = [line + 1, lineEnd + 1];
      const parent = open[open.length - 1];
      if (!parent.isMapping) parent.key = String(parent.count);
      else if (parent.count % 2 === 0) parent.key = isScalar ? fold(yaml.getScalarValue(this.text, event)) : '';
      parent.count++;
      const path = parent.prefix + parent.key;
      if (!lines.has(path)) lines.set(path, [line, offset - lineStart + 1]);
      if ('start' in event)
        open.push({ prefix: `${path}\n`, isMapping: event.type === yaml.EVENT_MAPPING, count: 0, key: '' });
    }
    return lines;
  }
}

const OPENS_TEMPLATE_TAG = /\{(?=[{%#])/g;

/** Hides Jinja's brackets in double-quoted strings, so that what is printed can be applied again. */
export function escapeTemplateTags(text: string): string {
  return text.replace(OPENS_TEMPLATE_TAG, '\\u007b');
}

function quoteTemplateTags(layout: yaml.ScalarLayout): void {
  if (layout.node.value.search(OPENS_TEMPLATE_TAG) >= 0) layout.style = yaml.SCALAR_STYLE_DOUBLE_QUOTED;
}

export function toYaml(document: unknown): string {
  const scalarStyleRules = [...Object.values(yaml.DEFAULT_SCALAR_STYLE_RULES), quoteTemplateTags];
  return `---\n${escapeTemplateTags(yaml.dump(document, { scalarStyleRules, lineWidth: -1, noRefs: true, skipInvalid: true }))}`;
}

/** `wadi apply`, its narrower forms, and `wadi diff`. */
import type { Operation, ResourceChange } from '../../resources/change.ts';
import type { Resource } from '../../resources/model.ts';
import type { DiffOptions, Reconciler } from '../../resources/reconciler.ts';
import { changeText, reportText } from '../../resources/report.ts';
import { parseOrphanOptions } from '../../resources/settings/settings.ts';
import { usage } from '../flags/parsers.ts';
import { type FileFlags, load } from './files.ts';
import { print, printAll } from './print.ts';
import { selection, settingsOf, withReconciler } from './target.ts';

interface ChangeFlags extends FileFlags {
  options?: Record<string, string>;
}

interface DiffFlags extends ChangeFlags {
  filterResourceOp?: Operation[];
  filterChangeOp?: Operation[];
  list?: boolean;
  failOnChanges?: boolean;
}

const DRIFT_EXIT_CODE = 3;

async function withResources<Result>(
  flags: ChangeFlags,
  work: (reconciler: Reconciler, resources: Resource[], options: DiffOptions) => Promise<Result>,
): Promise<Result> {
  const options = { ...selection(flags), ...usage(() => parseOrphanOptions(flags.options)) };
  const settings = await settingsOf(flags);
  const resources = await load(flags, settings);
  return withReconciler(flags, settings, (reconciler) => work(reconciler, resources, options));
}

function onProgress(kind: string, changes: number): void {
  if (process.stderr.isTTY)
    process.stderr.write(`Applying ${changes} ${kind} ${changes === 1 ? 'change' : 'changes'}…\n`);
}

export async function apply(
  flags: ChangeFlags & { dryRun?: boolean },
  operations: readonly Operation[],
): Promise<void> {
  const report = await withResources(flags, (reconciler, resources, options) =>
    reconciler.apply(resources, { ...options, operations, dryRun: flags.dryRun, onProgress }),
  );
  print(report, flags.output, (compact) => reportText(report, { compact }));
  if (report.summary.failed > 0) process.exitCode = 1;
}

function changeLine(change: ResourceChange, compact: boolean): string {
  return `${change.spec.op} ${change.kind.replace(/Change$/, '')} ${change.metadata.name}${compact ? '' : changeText(change)}`;
}

export async function diff(flags: DiffFlags): Promise<void> {
  const all = await withResources(flags, (reconciler, resources, options) => reconciler.diff(resources, options));
  const shown = all
    .filter(({ spec }) => flags.filterResourceOp?.includes(spec.op) ?? true)
    .map(({ spec, ...rest }) => {
      return {
        ...rest,
        spec: { ...spec, changes: spec.changes.filter(({ op }) => flags.filterChangeOp?.includes(op) ?? true) },
      };
    });
  printAll(
    shown,
    flags.output,
    changeLine,
    flags.list ? { apiVersion: 'core.jikkou.io/v1', kind: 'ApiResourceChangeList' } : undefined,
  );
  const differs = shown.some(({ spec }) => spec.changes.some(({ op }) => op !== 'NONE'));
  if (flags.failOnChanges && differs) process.exitCode = DRIFT_EXIT_CODE;
}

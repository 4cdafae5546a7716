/** Builds into `dist/`. `npm run build` makes what the tests run; `npm run build -- zip server` names other targets. */
import { execFile } from 'node:child_process';
import { readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { zipSync } from 'fflate';
import manifest from '../package.json' with { type: 'json' };
import { bundle, bundleForNode } from './bundle.ts';

const LIBRARIES = { resources: 'resources/index.ts', testing: 'infra/testing.ts' };

function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true });
}

/** The package. A large library of which little is used is listed in `devDependencies`, which puts it into the bundle. */
async function command(): Promise<void> {
  const old = await readdir('dist').catch(() => []);
  await Promise.all(old.filter((name) => name.endsWith('.js')).map((name) => remove(`dist/${name}`)));
  await bundleForNode('dist', {
    entryPoints: { wadi: 'cli/main.ts', ...LIBRARIES },
    external: [...Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }), 'pg-native'],
  });
}

async function types(): Promise<void> {
  await remove('dist/types');
  const tsc = ['node_modules/typescript/bin/tsc', '--project', 'infra/tsconfig.types.json'];
  await promisify(execFile)(process.execPath, tsc);
}

async function worker(): Promise<void> {
  await remove('dist/worker');
  await bundle('dist/worker', {
    entryPoints: { worker: 'functions/worker.ts' },
    conditions: ['workerd', 'worker'],
    // Parts of OpenTelemetry are CommonJS, and require these.
    external: ['node:*', 'http', 'url'],
    banner: { js: 'const require = (name) => process.getBuiltinModule(name);' },
    loader: { '.wasm': 'copy' },
    assetNames: '[name]',
  });
}

/** Runs on Node 24 with no node_modules, and so with every engine but SQLite. */
async function standalone(outdir: string, entry: string): Promise<void> {
  await remove(outdir);
  await bundleForNode(outdir, {
    entryPoints: { index: entry },
    outExtension: { '.js': '.mjs' },
    conditions: ['portable'],
    external: ['libsql', 'pg-native'],
    minifyWhitespace: true,
  });
}

const lambda = (): Promise<void> => standalone('dist/lambda', 'functions/lambda.ts');
const server = (): Promise<void> => standalone('dist/server', 'infra/server.ts');

/** The same sources give the same bytes, so that a deployment sees no change where there is none. */
async function zip(): Promise<void> {
  await lambda();
  const names = (await readdir('dist/lambda')).sort();
  const files = await Promise.all(names.map(async (name) => [name, await readFile(`dist/lambda/${name}`)]));
  const readable = { os: 3, attrs: 0o100644 * 2 ** 16, mtime: new Date(2020, 0, 1) };
  await writeFile('dist/lambda.zip', zipSync(Object.fromEntries(files), readable));
}

const TARGETS: Record<string, () => Promise<void>> = { command, types, worker, lambda, zip, server };

const named = process.argv.length > 2 ? process.argv.slice(2) : ['command', 'worker', 'lambda'];
const unknown = named.find((name) => !Object.hasOwn(TARGETS, name));
if (unknown) throw new Error(`there is no target ${unknown}: choose from ${Object.keys(TARGETS).join(', ')}`);
for (const name of named) await TARGETS[name]();

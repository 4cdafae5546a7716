/** The built-in catalog as a read-only Iceberg REST catalog. It serves what is in the bucket and keeps no state. */
import { type Context, Hono } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { asBuffer } from '../../protocol/bytes.ts';
import type { Blobs } from '../../storage/ports.ts';
import { Folder, nameIn, pathOf } from '../folder.ts';
import { lettersNamespace } from '../settings.ts';
import { HINT_KEY, listVersions, metadataKey } from './folder-catalog.ts';

const PAGE_TABLES = 200;
const MAX_TABLES = 5000;
const NAMESPACE = '/v1/{prefix}/namespaces/{namespace}';
const ENDPOINTS = [
  'GET /v1/{prefix}/namespaces',
  `GET ${NAMESPACE}`,
  `HEAD ${NAMESPACE}`,
  `GET ${NAMESPACE}/tables`,
  `GET ${NAMESPACE}/tables/{table}`,
  `HEAD ${NAMESPACE}/tables/{table}`,
];

function refusal(c: Context, code: ContentfulStatusCode, type: string, message: string): Response {
  return c.json({ error: { message, type, code } }, code);
}

/** `maySee` says whether the caller may know of a topic's tables. */
export function catalogRoutes(blobs: Blobs, namespace: string, maySee: (topic: string) => boolean): Hono {
  const lake = new Folder(blobs);
  const namespaces = [namespace, lettersNamespace(namespace)];
  const app = new Hono().basePath('/v1');
  app.get('/config', (c) => c.json({ defaults: {}, overrides: {}, endpoints: ENDPOINTS }));
  app.get('/namespaces', (c) => c.json({ namespaces: c.req.query('parent') ? [] : namespaces.map((name) => [name]) }));
  app.use('/namespaces/:namespace/*', async (c, next) => {
    const name = c.req.param('namespace');
    if (!namespaces.includes(name))
      return refusal(c, 404, 'NoSuchNamespaceException', `Namespace does not exist: ${name}`);
    return next();
  });
  app.get('/namespaces/:namespace', (c) =>
    c.req.method === 'HEAD' ? c.body(null, 204) : c.json({ namespace: [c.req.param('namespace')], properties: {} }),
  );
  app.get('/namespaces/:namespace/tables', async (c) => {
    const space = c.req.param('namespace');
    // A client that sends no token does not page, and must get everything.
    const token = c.req.query('pageToken');
    const { names, next } = await listTables(
      lake,
      space,
      token ?? '',
      token === undefined ? MAX_TABLES : PAGE_TABLES,
      maySee,
    );
    const identifiers = names.map((name) => ({ namespace: [space], name }));
    return c.json({ identifiers, 'next-page-token': next ?? null });
  });
  app.get('/namespaces/:namespace/tables/:table', async (c) => {
    const { namespace: space, table } = c.req.param();
    const folder = /^[\w.-]{1,249}$/.test(table) && maySee(table) ? lake.table(space, table) : undefined;
    const version = folder && (await listVersions(folder)).at(-1);
    if (!folder || !version) return refusal(c, 404, 'NoSuchTableException', `Table does not exist: ${space}.${table}`);
    if (c.req.method === 'HEAD') return c.body(null, 204);
    const location = JSON.stringify(folder.url + metadataKey(version));
    // As text, which keeps all 63 bits of snapshot ids.
    const metadata = asBuffer(await folder.read(metadataKey(version))).toString();
    return c.body(`{"metadata-location":${location},"metadata":${metadata},"config":{}}`, 200, {
      'content-type': 'application/json',
    });
  });
  app.post('/namespaces/:namespace/tables/:table/metrics', (c) => c.body(null, 204));
  app.get('*', (c) => refusal(c, 404, 'NotFoundException', 'This catalog has namespaces and tables only'));
  app.all('*', (c) =>
    refusal(c, 403, 'ForbiddenException', 'This catalog is read-only: its tables are written from topics'),
  );
  return app;
}

/** Hops from folder to folder, so the cost follows the number of tables and not of files. */
async function listTables(
  lake: Folder,
  namespace: string,
  from: string,
  limit: number,
  maySee: (topic: string) => boolean,
): Promise<{ names: string[]; next?: string }> {
  const prefix = `${namespace}.`;
  const names: string[] = [];
  let last = from;
  for (let hops = 0; hops < MAX_TABLES && names.length < limit; hops++) {
    // `0` is the character after `/`.
    const [first] = await lake.list(prefix, { after: last && `${pathOf(prefix + last)}0`, limit: 1 });
    if (!first) return { names };
    last = nameIn(first.key).slice(prefix.length);
    if (maySee(last) && (await lake.table(namespace, last).has(HINT_KEY))) names.push(last);
  }
  // The token is a name, so it must be one that the caller may see.
  return { names, next: names.at(-1) };
}

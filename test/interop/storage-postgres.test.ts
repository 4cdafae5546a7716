import { afterAll, beforeAll, expect, test } from 'vitest';
import { type PostgresServer, startPostgres } from '../rig/postgres.ts';
import {
  blobsContract,
  bytes,
  closingOpener,
  expectSetupError,
  journalContract,
  namedJournalContract,
  numbers,
  text,
} from '../storage/contract.ts';
import { expectStoredBlobs, expectStoredJournal, layout } from '../stored/layouts.ts';

let server: PostgresServer;
beforeAll(async () => {
  // A server that acknowledges early and writes late, so that only the engine's own care makes a commit durable.
  server = await startPostgres({ tls: true, settings: ['synchronous_commit=off', 'wal_writer_delay=10s'] });
});
afterAll(() => server?.stop());

const opener = closingOpener();
const open = (query: string, url = server.url) => opener({ storageEngine: `${url}?${query}`, env: {} });
const as = (login: string) => server.url.replace(/\/\/.*@/, `//${login}@`);

blobsContract((name) => open(`schema=${name}`));
journalContract((name) => open(`schema=${name}`));
namedJournalContract((name) => open(`schema=${name}`));

test('the tables of schema version 1 are read and added to', async () => {
  await server.sql(`CREATE SCHEMA stored; SET search_path = stored; ${layout('postgres.sql')}`);
  const { blobs, journal } = await open('schema=stored');
  await expectStoredBlobs(blobs);
  await expectStoredJournal(journal, 'postgres:0b1c7a52-6f0e-4d3b-9a41-5c2e8d7f1a90');
});

test('an acknowledged write survives a crash, and the engine reconnects', async () => {
  const { blobs, journal } = await open('schema=crash');
  await blobs.put('k', bytes('blob'));
  for (const n of numbers(5, 1)) await journal.append(n, bytes(`${n}`));
  await server.restart();
  expect((await journal.read(1, 10, 10)).map(text)).toEqual(['1', '2', '3', '4', '5']);
  expect(text(await blobs.get('k'))).toBe('blob');
});

test('once the tables exist, a role needs only their rows', async () => {
  await server.sql(`CREATE ROLE rows_only LOGIN PASSWORD 'row-secret'`);
  await expectSetupError(open('', as('rows_only:row-secret')), /permission denied.*first run creates tables/);
  await open('');
  await server.sql(`GRANT SELECT ON wadi_schema TO rows_only;
    GRANT SELECT, INSERT, UPDATE, DELETE ON wadi_blobs, wadi_journal TO rows_only`);
  const { blobs, journal } = await open('', as('rows_only:row-secret'));
  expect(blobs.url).toBe(`postgres://127.0.0.1:${server.port}/postgres/`);
  await blobs.put('k', bytes('x'));
  await blobs.delete(['k']);
  for (const n of [1, 2, 3]) await journal.append(n, bytes('e'));
  await journal.trim(3);
  expect(await journal.read(1, 10, 10)).toHaveLength(1);
});

test("a schema's name is only text, and a later version is refused", async () => {
  const query = `schema=${encodeURIComponent(`My "data"; --`)}`;
  await open(query);
  await server.sql(`UPDATE "My ""data""; --".wadi_schema SET version = 2`);
  await expectSetupError(open(query), /schema version 2 needs a newer Wadi/);
});

test('pool_max_size bounds the connections', async () => {
  const { blobs } = await open('schema=pool&pool_max_size=2&application_name=pooled');
  await Promise.all(numbers(20).map((n) => blobs.put(`${n}`, bytes('x'))));
  expect(await server.sql(`SELECT FROM pg_stat_activity WHERE application_name = 'pooled'`)).toHaveLength(2);
});

test('TLS verifies the authority and the name', async () => {
  const named = server.url.replace('127.0.0.1', 'localhost');
  const trusted = `sslrootcert=${server.certificate}`;
  await expectSetupError(open('sslmode=require', named), /certificate was refused/);
  await expectSetupError(open(`sslmode=verify-full&${trusted}`), /certificate was refused.*127\.0\.0\.1/);
  await open(`${trusted}&application_name=tls`, named);
  await open(`sslmode=verify-ca&${trusted}&application_name=tls`);
  await open('sslmode=no-verify&application_name=tls');
  const sessions = `SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'tls'`;
  expect(await server.sql(sessions)).toEqual(Array(3).fill({ ssl: true }));
});

test('setup faults are named', async () => {
  await expectSetupError(open('', as('postgres:wrong-secret')), /password authentication failed/);
  await expectSetupError(open('', as('postgres')), /password/);
  await expectSetupError(open('', `${server.url}_missing`), /database "postgres_missing" does not exist/);
});

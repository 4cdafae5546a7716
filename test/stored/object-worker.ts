/** The journal's Durable Object, on storage that the binding `SQL` has filled before the class first sees it. */
import { JournalObject } from '../../core/storage/engines/durable-object.ts';

export class StoredObject extends JournalObject {
  constructor(state, env) {
    const { sql } = state.storage;
    if (sql.exec(`SELECT 1 FROM sqlite_master WHERE name = 'wadi_schema'`).toArray().length === 0) sql.exec(env.SQL);
    super(state);
  }
}

export { default } from '../storage/ports-worker.ts';

import { text } from 'node:stream/consumers';
import { succeeded } from '../../client/admin/outcomes.ts';
import { alterUsers, describeUsers } from '../../client/admin/users.ts';
import { check } from '../../client/errors.ts';
import { CreateAcls } from '../../core/protocol/messages/create-acls.ts';
import { administratorAcls } from '../../core/security/acls.ts';
import { principalOf } from '../../core/security/rights.ts';
import type { ScramMechanism } from '../../core/security/scram.ts';
import { readSecret } from '../../core/text-file.ts';
import { withCluster } from '../connect/cluster.ts';
import type { ToolFlags } from '../flags/client.ts';
import { UsageError } from '../flags/parsers.ts';
import { present, table } from '../output.ts';
import { promptSecret } from '../prompt.ts';
import type { NewUser, StoreFlags } from './store-user.ts';

interface CreateFlags extends ToolFlags, StoreFlags {
  mechanism: string;
  iterations?: number;
  newPasswordFile?: string;
}

function mechanismOf(flag: string): ScramMechanism {
  return flag.endsWith('256') ? 'SCRAM-SHA-256' : 'SCRAM-SHA-512';
}

async function newPassword(name: string, { newPasswordFile }: CreateFlags): Promise<string> {
  if (newPasswordFile) return readSecret(newPasswordFile);
  if (process.env.WADI_NEW_PASSWORD) return process.env.WADI_NEW_PASSWORD;
  if (!process.stdin.isTTY) return (await text(process.stdin)).replace(/[\r\n]+$/, '');
  const password = await promptSecret(`New password for ${name}: `);
  if (password !== (await promptSecret('Once more: '))) throw new Error('the two passwords differ');
  return password;
}

function sendUser(user: NewUser, flags: CreateFlags): Promise<boolean> {
  return withCluster(flags, async (cluster) => {
    succeeded(await alterUsers(cluster, [user]));
    if (!flags.admin) return false;
    const acls = administratorAcls(principalOf(user.name));
    const creations = acls.map((acl) => ({ ...acl, resourcePatternType: acl.patternType }));
    for (const result of (await cluster.request(CreateAcls, { creations })).results) check(result, 'cannot add ACLs');
    return true;
  });
}

export async function create(name: string, given: string | undefined, flags: CreateFlags): Promise<void> {
  const password = given ?? (await newPassword(name, flags));
  if (password === '')
    throw new UsageError(`the password for ${name} is empty: set WADI_NEW_PASSWORD or give --new-password-file`);
  const mechanism = mechanismOf(flags.mechanism);
  const save = flags.storageEngine ? (await import('./store-user.ts')).storeUser : sendUser;
  const admin = await save({ name, mechanism, password, iterations: flags.iterations }, flags);
  present(flags, { name, mechanism, admin: admin || undefined }, () => [
    `User ${name} can now log in by ${mechanism}${admin ? ', and may do everything' : ''}.`,
  ]);
}

export function list(flags: ToolFlags): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const users = (await describeUsers(cluster)).sort((left, right) => (left.name < right.name ? -1 : 1));
    const rows = users.flatMap(({ name, credentials }) =>
      credentials.map((held) => [name, held.mechanism, held.iterations]),
    );
    present(flags, users, () => table(['USER', 'MECHANISM', 'ITERATIONS'], rows));
  });
}

export function remove(name: string, flags: ToolFlags & { mechanism?: string }): Promise<void> {
  return withCluster(flags, async (cluster) => {
    const only = flags.mechanism && mechanismOf(flags.mechanism);
    const [user] = await describeUsers(cluster, [name]);
    const mechanisms = (user?.credentials ?? []).flatMap(({ mechanism }) =>
      only && mechanism !== only ? [] : [mechanism],
    );
    if (mechanisms.length === 0)
      throw new Error(user ? `user ${name} has no ${only} credential` : `user ${name} does not exist`);
    succeeded(
      await alterUsers(
        cluster,
        mechanisms.map((mechanism) => ({ name, mechanism, password: null })),
      ),
    );
    present(flags, { name, deleted: mechanisms }, () => [
      `User ${name} can no longer log in by ${mechanisms.join(' or ')}.`,
    ]);
  });
}

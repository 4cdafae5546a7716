/** MIT Kerberos: a realm in a folder of its own, and what clients need to use it. */
import { writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { conda } from './install.ts';
import { freePort } from './ports.ts';
import { run, start } from './process.ts';
import { tempDir } from './temp.ts';

export const REALM = 'WADI.TEST';

/** No name is looked up in DNS. The KDC speaks only TCP, since the rig's lock on a port is its UDP socket. */
function configuration(dir: string, port: number): string {
  return `[libdefaults]
  default_realm = ${REALM}
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_uri_lookup = false
  dns_canonicalize_hostname = false
  qualify_shortname = ""
  rdns = false
  udp_preference_limit = 1
[realms]
  ${REALM} = {
    kdc = 127.0.0.1:${port}
    kdc_listen = ""
    kdc_tcp_listen = 127.0.0.1:${port}
    database_name = ${join(dir, 'principals')}
    key_stash_file = ${join(dir, 'stash')}
  }
[logging]
  kdc = STDERR
`;
}

/** Starts a KDC that knows these principals, which are named without the realm. */
export async function startKdc(principals: readonly string[]) {
  const bin = await conda('krb5=1.22.2');
  const dir = tempDir();
  const port = await freePort();
  const configFile = join(dir.path, 'krb5.conf');
  await writeFile(configFile, configuration(dir.path, port));
  const env = { KRB5_CONFIG: configFile, KRB5_KDC_PROFILE: configFile };
  const program = (name: string) => join(bin, '..', 'sbin', name);
  const keytab = (principal: string) => join(dir.path, `${encodeURIComponent(principal)}.keytab`);

  await run(program('kdb5_util'), ['create', '-s', '-P', 'master-password'], { env });
  for (const principal of principals) {
    await run(program('kadmin.local'), ['addprinc', '-randkey', principal], { env });
    await run(program('kadmin.local'), ['ktadd', '-k', keytab(principal), principal], { env });
  }
  const child = await start(program('krb5kdc'), ['-n'], { env, ready: port });
  let caches = 0;
  return {
    configFile,
    keytab,
    /** Gives a client the realm, `kinit` and an empty ticket cache. */
    clientEnv: () => ({
      KRB5_CONFIG: configFile,
      KRB5CCNAME: `FILE:${join(dir.path, `tickets-${caches++}`)}`,
      PATH: process.env.PATH + delimiter + bin,
    }),
    stop: () => child.kill().finally(dir.remove),
  };
}

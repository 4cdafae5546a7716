import { dirname, join } from 'node:path';
import { conda, npm } from './install.ts';

const BINDING = '@confluentinc/kafka-javascript@1.11.1';

/**
 * Builds the librdkafka binding of `wadi bridge`, and gives the variables with which a bridge finds it. The binding's
 * ready-made build lacks Kerberos, so it is compiled against conda-forge's librdkafka, which has everything.
 */
export async function rdkafka(): Promise<Record<string, string>> {
  const prefix = dirname(await conda('librdkafka=2.14.1'));
  const nodeBin = dirname(process.execPath);
  const modules = await npm(nodeBin, [BINDING], {
    npm_config_build_from_source: 'true',
    npm_config_nodedir: dirname(nodeBin),
    BUILD_LIBRDKAFKA: '0',
    CXXFLAGS: `-I${join(prefix, 'include', 'librdkafka')}`,
    LDFLAGS: `-L${join(prefix, 'lib')} -Wl,-rpath,${join(prefix, 'lib')}`,
    JOBS: '2',
  });
  return { NODE_PATH: modules };
}

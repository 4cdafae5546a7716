import { join } from 'node:path';
import { AvroSerializer, SchemaRegistryClient, SerdeType } from '@confluentinc/schemaregistry';
import { expect, test } from 'vitest';
import { summaryOf } from '../../bench/lake/load.ts';
import { startBridge } from '../../rig/bridge.ts';
import { numbered } from '../../rig/records.ts';
import { tempDir } from '../../rig/temp.ts';
import { startWadi } from '../../rig/wadi.ts';
import { deploy, on } from '../clients/deployments.ts';
import { read } from '../lake/readers.ts';
import { fromStart, type Sides } from './sides.ts';

const FIELDS = [
  { name: 'city', type: 'string' },
  { name: 'fare', type: 'double' },
];
const TIP = { name: 'tip', type: ['null', 'double'], default: null };

const avro = (name: string, fields: object[]) => ({
  schemaType: 'AVRO',
  schema: JSON.stringify({ type: 'record', name, fields }),
});

export function lakeTests(sides: Sides): void {
  test("a remote Avro topic becomes an Iceberg table, with schemas from the source's registry", () => {
    const starting = deploy(async (own) => {
      const dir = tempDir();
      await own({ stop: dir.remove });
      const settings = { STORAGE_ENGINE: `file://${dir.path}`, LAKE: 'iceberg', LAKE_INTERVAL: '0' };
      // Apache Kafka has no registry, so a second Wadi, which holds no records, stands beside it as one.
      const [wadi, registry] = await Promise.all([own(startWadi(settings)), own(startWadi())]);
      const receivers = [
        sides.link('rides', {
          schemaRegistryUrl: registry.httpUrl,
          topicBindings: [fromStart('rides', { localTopic: 'taxi' })],
        }),
      ];
      await sides.remote.create('rides');
      const bridge = await own(startBridge(wadi, { receivers }));
      return { wadi, registry, bridge, table: join(dir.path, 'lake', 'wadi.taxi') };
    });
    return on(starting, async ({ wadi, registry, bridge, table }) => {
      const [theirs, ours] = [registry, wadi].map(({ httpUrl }) => new SchemaRegistryClient({ baseURLs: [httpUrl] }));
      // The id of the first ride's schema means something else on Wadi.
      await ours.register('other-value', avro('Other', [{ name: 'n', type: 'long' }]));
      const rides = [
        { city: 'Amman', fare: 4.5 },
        { city: 'Aqaba', fare: 3, tip: 0.5 },
      ];
      for (const [index, fields] of [FIELDS, [...FIELDS, TIP]].entries()) {
        const useSchemaId = await theirs.register('rides-value', avro('Ride', fields));
        const serializer = new AvroSerializer(theirs, SerdeType.VALUE, { useSchemaId });
        const value = (await serializer.serialize('rides', rides[index])).toString('latin1');
        await sides.remote.write('rides', [{ ...numbered(1, 1, index)[0], value }]);
        await bridge.until('the row', async () => summaryOf(table)['total-records'] === `${index + 1}`);
      }
      const rows = rides.map((ride) => ({ value: { tip: null, ...ride } }));
      expect(await read([{ reader: 'pyiceberg', path: table }])).toMatchObject([{ rows }]);
    });
  });
}

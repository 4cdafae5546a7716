import { type Command, Option } from 'commander';
import type { ClientFlags } from './client.ts';

export interface SchemaFlags extends ClientFlags {
  schemaRegistry?: string;
  schemaRegistryUsername?: string;
  schemaRegistryPasswordFile?: string;
}

function withLogin(command: Command, where: Option): Command {
  return command
    .optionsGroup('Schemas:')
    .addOption(where)
    .option('--schema-registry-username <name>', 'the password comes from WADI_SCHEMA_REGISTRY_PASSWORD or a file')
    .option('--schema-registry-password-file <file>', "holds the registry's password")
    .optionsGroup('Options:');
}

/** Adds the flags by which a client command finds topics' schemas. */
export function withSchemaFlags(command: Command): Command {
  const where = "a folder of schema files (file://, s3://, gs://) or a registry's http(s):// address";
  return withLogin(command, new Option('--schema-registry <url>', where).env('SCHEMA_REGISTRY'));
}

/** The same, where only a registry will do. It does not read `SCHEMA_REGISTRY`, which may name a broker's folder. */
export function withRegistryFlags(command: Command, description: string): Command {
  return withLogin(command, new Option('--schema-registry <url>', description));
}

import type { Command } from 'commander';
import { duration } from './parsers.ts';

/** What `withClientFlags` adds to a command's options. `clientConfig` in connect/cluster.ts makes sense of them. */
export interface ClientFlags {
  broker?: string;
  commandConfig?: string;
  clientId?: string;
  timeout?: number;
  securityProtocol?: string;
  tlsCa?: string;
  tlsCert?: string;
  tlsKey?: string;
  tlsKeyPassphraseFile?: string;
  insecureSkipVerify?: boolean;
  saslMechanism?: string;
  username?: string;
  passwordFile?: string;
  tokenFile?: string;
}

/** The flags of a client command that can print JSON. */
export interface ToolFlags extends ClientFlags {
  json?: boolean;
}

/** Adds the flags by which every client command reaches a cluster. */
export function withClientFlags(command: Command): Command {
  return command
    .optionsGroup('Connection:')
    .option('--broker <urls>', 'tcp://host:port or tls://host:port, comma-separated (default: tcp://127.0.0.1:9092)')
    .option('--command-config <file>', "a Kafka client.properties; flags override the file's settings")
    .option('--client-id <id>', 'sent with every request (default: wadi)')
    .option('--timeout <duration>', 'how long a request is retried (default: 30s)', duration)
    .option('--security-protocol <name>', 'plaintext, ssl, sasl_plaintext or sasl_ssl (default: as other flags imply)')
    .option('--tls-ca <file>', 'PEM certificates to trust')
    .option('--tls-cert <file>', 'PEM client certificate')
    .option('--tls-key <file>', 'its PEM key, if in a file of its own')
    .option('--tls-key-passphrase-file <file>', 'holds the passphrase of an encrypted key')
    .option('--insecure-skip-verify', "accept any server's certificate")
    .option('--sasl-mechanism <name>', 'plain, scram-sha-256, scram-sha-512 (default) or oauthbearer')
    .option('--username <name>', 'SASL user; the password comes from WADI_PASSWORD, --password-file or a prompt')
    .option('--password-file <file>', 'holds the SASL password')
    .option('--token-file <file>', 'holds an OAUTHBEARER token, read at each log-in; or set WADI_TOKEN')
    .optionsGroup('Options:');
}

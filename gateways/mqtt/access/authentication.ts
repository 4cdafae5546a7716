/** Who a client is, by its certificate or its password. A name that nothing has checked counts for nothing. */
import { createHash, timingSafeEqual } from 'node:crypto';
import type { Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type { IConnectPacket } from 'mqtt-packet';
import { getProperties } from 'properties-file';
import { isLoopback } from '../../../core/protocol/address.ts';
import { SettingError } from '../../../core/setting.ts';
import { readText } from '../../../core/text-file.ts';
import { Reason, Violation } from '../protocol/reasons.ts';
import type { MqttSettings } from '../settings.ts';

/** Each is a list, since a certificate may have several of a kind, and an anonymous client has none. */
export interface Identity {
  authenticated: ['true' | 'false'];
  username: string[];
  organization: string[];
  group: string[];
}

export type Authenticate = (packet: IConnectPacket, socket: Socket) => Identity;

const ANONYMOUS: Identity = { authenticated: ['false'], username: [], organization: [], group: [] };

function digestOf(password: string | Buffer): Buffer {
  return createHash('sha256').update(password).digest();
}

function listOf(values: string | string[] | undefined): string[] {
  return [values ?? []].flat();
}

function check(settings: MqttSettings): void {
  const { passwordAuthentication, certificateAuthentication, authenticationRequired, usersFile, host } = settings;
  if (Boolean(passwordAuthentication) !== Boolean(usersFile) && passwordAuthentication !== false) {
    throw new SettingError('--password-authentication and --users-file need each other');
  }
  if (certificateAuthentication && !(settings.sslEnabled && settings.clientCa?.length)) {
    throw new SettingError('--certificate-authentication needs --ssl-enabled and --client-ca');
  }
  if (authenticationRequired && !passwordAuthentication && !certificateAuthentication) {
    throw new SettingError('--authentication-required needs --password-authentication or --certificate-authentication');
  }
  if (!isLoopback(host) && !authenticationRequired && !settings.allowUnauthenticated) {
    throw new SettingError(
      `anyone who reaches ${host} could connect: add --authentication-required or --allow-unauthenticated`,
    );
  }
}

function byCertificate(socket: TLSSocket, clientId: string, settings: MqttSettings): Identity | undefined {
  const { subject, issuer, raw } = socket.getPeerCertificate();
  if (!raw) return undefined;
  const { acceptedIssuers = [], requireClientIdEqualsCn } = settings;
  const isAccepted = acceptedIssuers.length === 0 || listOf(issuer?.CN).some((name) => acceptedIssuers.includes(name));
  if (!socket.authorized || !isAccepted) throw new Violation(Reason.notAuthorized, 'the certificate is not trusted');
  const username = listOf(subject?.CN);
  if (requireClientIdEqualsCn && !username.includes(clientId)) {
    throw new Violation(Reason.clientIdInvalid, "the client id is not the certificate's CN");
  }
  return { authenticated: ['true'], username, organization: listOf(subject?.O), group: listOf(subject?.OU) };
}

/** The digest of each name's password. */
function readUsers(path: string): Map<string, Buffer> {
  const users = Object.entries(getProperties(readText(path))).map(([name, password]) => {
    if (password === '') throw new SettingError(`${path} has a line that is not name=password`);
    if (/^(["']).*\1\s*$/.test(password)) {
      throw new SettingError(`${path}: remove the quotes around the password of ${name}, which would be part of it`);
    }
    return [name, digestOf(password)] as const;
  });
  return new Map(users);
}

export function authenticator(settings: MqttSettings): Authenticate {
  check(settings);
  const { passwordAuthentication, usersFile } = settings;
  const digests = passwordAuthentication && usersFile ? readUsers(usersFile) : new Map<string, Buffer>();
  return ({ clientId, username, password }, socket) => {
    const hasTls = settings.certificateAuthentication && socket instanceof TLSSocket;
    const certified = hasTls ? byCertificate(socket, clientId, settings) : undefined;
    if (certified) return certified;
    if (passwordAuthentication && username !== undefined) {
      const [given, expected] = [digestOf(password ?? ''), digests.get(username)];
      if (!expected || !timingSafeEqual(given, expected))
        throw new Violation(Reason.badCredentials, 'wrong name or password');
      return { ...ANONYMOUS, authenticated: ['true'], username: [username] };
    }
    if (settings.authenticationRequired) throw new Violation(Reason.notAuthorized, 'anonymous clients are refused');
    return ANONYMOUS;
  };
}

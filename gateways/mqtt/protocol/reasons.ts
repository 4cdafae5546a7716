/** MQTT 5's reason codes. Older clients get the nearest thing that their version has, often a closed connection. */
export const Reason = {
  success: 0,
  noSubscription: 0x11,
  unspecified: 0x80,
  malformedPacket: 0x81,
  protocolError: 0x82,
  implementationSpecific: 0x83,
  unsupportedVersion: 0x84,
  clientIdInvalid: 0x85,
  badCredentials: 0x86,
  notAuthorized: 0x87,
  serverUnavailable: 0x88,
  shuttingDown: 0x8b,
  badAuthenticationMethod: 0x8c,
  keepAliveTimeout: 0x8d,
  takenOver: 0x8e,
  filterInvalid: 0x8f,
  topicInvalid: 0x90,
  packetIdNotFound: 0x92,
  receiveMaximumExceeded: 0x93,
  topicAliasInvalid: 0x94,
  packetTooLarge: 0x95,
  quotaExceeded: 0x97,
  payloadInvalid: 0x99,
} as const;

/** Ends one client's connection, for a reason that it may be told. */
export class Violation extends Error {
  override readonly name = 'Violation';
  readonly reason: number;

  constructor(reason: number, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** What a CONNACK before MQTT 5 can say. */
export const RETURN_CODES: Readonly<Record<number, number>> = {
  [Reason.unsupportedVersion]: 1,
  [Reason.clientIdInvalid]: 2,
  [Reason.serverUnavailable]: 3,
  [Reason.badCredentials]: 4,
  [Reason.notAuthorized]: 5,
};

/** What all model clients share. Each works in rounds, and rests while the run is between shifts. */
import type { Api, RequestInit, ResponseOf } from '../../../core/protocol/api.ts';
import { ApiVersions } from '../../../core/protocol/messages/api-versions.ts';
import type { Ledger } from '../checks/ledger.ts';
import type { Fleet } from '../world/fleet.ts';
import type { World } from '../world/world.ts';
import { Session } from './session.ts';

export interface Scene {
  world: World;
  fleet: Fleet;
  ledger: Ledger;
}

export abstract class Client {
  readonly name: string;
  /** How many rounds went as they should. Recovery waits for one more from every client. */
  successCount = 0;
  /** The index of the one shim that it connects to, if it keeps to one. */
  shim: number | undefined;
  protected readonly scene: Scene;
  protected readonly world: World;
  protected readonly ledger: Ledger;
  private session: Session | undefined;
  private readonly patienceMs: number;

  constructor(scene: Scene, name: string) {
    this.scene = scene;
    this.world = scene.world;
    this.ledger = scene.ledger;
    this.name = name;
    this.patienceMs = scene.world.chance.pick([1500, 5000, 30_000]);
  }

  /** Does rounds while `isOn`, and then hangs up without a word. */
  async work(isOn: () => boolean): Promise<void> {
    const { clock, chance } = this.world;
    while (isOn()) {
      const session = await this.connect();
      if (session && (await this.round(session))) this.successCount++;
      await clock.sleep(session ? this.restMs() : chance.between(200, 2000));
    }
    this.session?.close();
  }

  /** True if it went as it should. A wrong answer throws. */
  protected abstract round(session: Session): Promise<boolean>;

  protected restMs(): number {
    return this.world.chance.spread(100, 6000);
  }

  /** Asks again on a new connection, a few times, while the outcome is unknown. */
  protected async insist<A extends Api>(api: A, version: number, body: RequestInit<A>) {
    let response: ResponseOf<A> | undefined;
    for (let tries = 0; tries < 4 && !response; tries++) {
      response = await (await this.connect())?.ask(api, version, body);
    }
    return response;
  }

  protected async connect(): Promise<Session | undefined> {
    if (this.session?.isOpen) return this.session;
    const { world, fleet } = this.scene;
    // An impatient client makes late requests. Once faults stop, it must not be the cause of its own failures.
    const session = new Session(world, fleet, this.name, world.hasFaults ? this.patienceMs : 30_000, this.shim);
    this.session = session;
    return (await session.ask(ApiVersions, 0, {})) && session;
  }
}

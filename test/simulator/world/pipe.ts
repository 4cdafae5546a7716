import type { Process } from './clock.ts';
import type { World } from './world.ts';

/** One direction of a TCP connection: whatever is sent arrives in order, however late, until it is cut. */
export class Pipe {
  isPaused = false;
  private readonly queue: (() => void)[] = [];
  private isMoving = false;
  private isBlocked = false;
  private readonly world: World;
  private readonly receiver: Process;

  constructor(world: World, receiver: Process) {
    this.world = world;
    this.receiver = receiver;
  }

  send(arrive: () => void): void {
    this.queue.push(arrive);
    this.move();
  }

  resume(): void {
    this.isPaused = false;
    this.move();
  }

  /** Nothing more arrives until the result is called. */
  block(): () => void {
    this.isBlocked = true;
    return () => {
      this.isBlocked = false;
      this.move();
    };
  }

  /** Loses all that is on its way. */
  cut(): void {
    this.queue.length = 0;
  }

  private move(): void {
    const { world, queue, receiver } = this;
    if (this.isMoving || this.isPaused || this.isBlocked || queue.length === 0) return;
    this.isMoving = true;
    const arrive = () =>
      receiver.after(world.chance.between(1, 3), () => {
        while (!this.isPaused && !this.isBlocked && queue.length > 0) queue.shift()?.();
        this.isMoving = false;
      });
    if (world.strikes('connection stalls', receiver.name)) world.hold(arrive);
    else arrive();
  }
}

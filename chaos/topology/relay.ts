import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { setTimeout as pause } from 'node:timers/promises';

/** A TCP proxy on loopback. With several targets it is a load balancer, and it can be cut like a network. */
export class Relay {
  private readonly server = createServer({ noDelay: true }, (socket) => this.accept(socket));
  /** Resolves when the latest cut has healed. */
  private whole: Promise<unknown> = Promise.resolve();
  private turn = 0;

  private constructor(private readonly targets: number[]) {}

  static async to(...ports: number[]): Promise<Relay> {
    const relay = new Relay(ports);
    await once(relay.server.listen(0, '127.0.0.1').unref(), 'listening');
    return relay;
  }

  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  /** Nothing passes for `ms`, and neither side is told. What was sent meanwhile then arrives late, as TCP would have it. */
  cut(ms: number): Promise<unknown> {
    return (this.whole = pause(ms));
  }

  private accept(client: Socket, triesLeft = this.targets.length): void {
    const port = this.targets[this.turn++ % this.targets.length] ?? 0;
    const target = connect({ port, host: '127.0.0.1', noDelay: true });
    const tryNext = (): void => void (triesLeft > 1 ? this.accept(client, triesLeft - 1) : client.destroy());
    client.on('error', () => target.destroy());
    target.once('error', tryNext).once('connect', () => {
      target.off('error', tryNext).on('error', () => undefined);
      this.pass(client, target);
      this.pass(target, client);
    });
  }

  private pass(from: Socket, to: Socket): void {
    let sent = this.whole;
    const inOrder = (step: () => void): void => void (sent = sent.then(() => this.whole).then(step));
    from.on('data', (bytes) => inOrder(() => to.write(bytes))).on('close', () => inOrder(() => to.end()));
  }
}

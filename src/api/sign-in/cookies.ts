import { hkdfSync } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { hash } from '../../temporal/hash';

/**
 * Cookies that only this deployment can read or make, so that any of its processes can serve any request with nothing
 * stored. Over HTTPS their names begin with `__Host-`, which keeps a sibling subdomain from setting one.
 */
export class SealedCookies {
  private readonly keys: Uint8Array[];
  private readonly stem: string;

  /** `deployment` keeps apart those that share a host or a secret. The first secret seals, and any opens. */
  constructor(
    secrets: string[],
    deployment: string[],
    private readonly isSecure: (request: FastifyRequest) => boolean,
  ) {
    const id = hash(...deployment);
    this.keys = secrets.map((secret) => new Uint8Array(hkdfSync('sha256', secret, id, 'parley cookies', 32)));
    this.stem = `parley-${id.slice(0, 8)}-`;
  }

  /** The values that the request holds, by name, oldest first. */
  sent(request: FastifyRequest): Map<string, string> {
    const prefix = this.prefixFor(request);
    const pairs = (request.headers.cookie ?? '').split(';').map((pair) => pair.trim());
    const ours = pairs.filter((pair) => pair.startsWith(prefix)).map((pair) => pair.slice(prefix.length).split('='));
    return new Map(ours.map(([name = '', value = '']) => [name, value]));
  }

  /** Undefined if it is missing, forged, expired, or was sealed under another name. */
  async read<T>(request: FastifyRequest, name: string): Promise<T | undefined> {
    const sealed = this.sent(request).get(name);
    if (!sealed) return undefined;
    const { jwtDecrypt } = await import('jose');
    for (const key of this.keys) {
      const expected = { audience: name, keyManagementAlgorithms: ['dir'] };
      const opened = await jwtDecrypt<{ value: T }>(sealed, key, expected).catch(() => undefined);
      if (opened && Date.now() < (opened.payload.exp ?? 0) * 1000) return opened.payload.value;
    }
    return undefined;
  }

  async set(reply: FastifyReply, name: string, value: object, expiresAt: number): Promise<void> {
    const { EncryptJWT } = await import('jose');
    const sealed = await new EncryptJWT({ value, aud: name, exp: expiresAt / 1000 })
      .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
      .encrypt(this.keys[0] ?? new Uint8Array());
    this.write(reply, name, sealed, Math.ceil((expiresAt - Date.now()) / 1000));
  }

  clear(reply: FastifyReply, name: string): void {
    this.write(reply, name, '', 0);
  }

  private prefixFor(request: FastifyRequest): string {
    return `${this.isSecure(request) ? '__Host-' : ''}${this.stem}`;
  }

  /** With `Strict`, a browser would leave the cookie out when the provider sends it back. */
  private write(reply: FastifyReply, name: string, value: string, maxAgeS: number): void {
    const { request } = reply;
    const flags = `Max-Age=${maxAgeS}; Path=/; HttpOnly; SameSite=Lax${this.isSecure(request) ? '; Secure' : ''}`;
    void reply.header('set-cookie', `${this.prefixFor(request)}${name}=${value}; ${flags}`);
  }
}

import { secretsOf, signingKeyOf, type Secret } from '../../config/shared';

/** The Standard Webhooks headers for `payload`, with one signature for each secret. */
export async function signatureHeaders(secret: Secret, id: string, payload: Buffer): Promise<Record<string, string>> {
  const { Webhook } = await import('standardwebhooks');
  const now = new Date();
  const headerId = id.toWellFormed().replace(/[^!-~]+/g, encodeURIComponent);
  const signatures = secretsOf(secret).map((one) => {
    const key = signingKeyOf(one);
    if (!key) throw new Error('a secret is not base64 after "whsec_"');
    return new Webhook(new Uint8Array(key), { format: 'raw' }).sign(headerId, now, payload);
  });
  return {
    'webhook-id': headerId,
    'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
    'webhook-signature': signatures.join(' '),
  };
}

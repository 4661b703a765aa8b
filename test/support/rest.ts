/** Calls the API at `url`. Each method gives `{ status, headers, body }`, whatever the status. */
export function restClient(url, defaults = {}) {
  async function call(method, path, body, headers = {}) {
    const raw = typeof body === 'string' || body instanceof Uint8Array;
    const response = await fetch(url + path, {
      method,
      headers: { ...(body !== undefined && { 'content-type': 'application/json' }), ...defaults, ...headers },
      body: raw ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }

  /** A command answers 202 when its worker is slow, and a bare 503 when Temporal is. This repeats it, as a client would, until it has a verdict. */
  async function command(path, body, headers) {
    for (let tries = 1; ; tries++) {
      const reply = await call('POST', path, body, headers);
      const unjudged =
        reply.status === 202 || (reply.status === 503 && reply.body.detail.startsWith('Temporal did not'));
      if (!unjudged || tries === 10) return reply;
    }
  }

  return {
    call,
    command,
    get: (path, headers) => call('GET', path, undefined, headers),
    post: (path, body, headers) => call('POST', path, body, headers),
    patch: (path, body, headers) => call('PATCH', path, body, headers),
    delete: (path, headers) => call('DELETE', path, undefined, headers),
    /** The same API, called with a key or a token. */
    as: (credential) => restClient(url, { ...defaults, authorization: `Bearer ${credential}` }),
  };
}

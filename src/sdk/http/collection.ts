import { badRequest } from '../../domain/shared/errors';
import type { Method, Transport } from './transport';
import type { RequestOptions } from '../../domain/methods/types';

type Test<T> = (result: T) => boolean | Promise<boolean>;

/** Makes the methods for the routes under one path, such as `/v1/actions`. `isDone` says what `waitS` waits for. */
export class Collection {
  constructor(
    private readonly transport: Transport,
    private readonly path: string,
  ) {}

  pathOf(id: string, verb?: string): string {
    // URL parsing treats these ids as path navigation, however they are escaped.
    if (/^\.{0,2}$/.test(id ?? '')) throw badRequest('id', 'must not be empty, "." or ".."');
    return `${this.path}/${encodeURIComponent(id)}${verb ? `/${verb}` : ''}`;
  }

  create<T extends object>(): (body: object, options?: RequestOptions) => Promise<T> {
    return (body, options) => this.transport.json({ method: 'POST', path: this.path, body }, options);
  }

  list<T extends object>(isDone?: Test<T>): (query?: object, options?: RequestOptions) => Promise<T> {
    return (query, options) => this.transport.json({ method: 'GET', path: this.path, query }, options, isDone);
  }

  get<T extends object>(isDone?: Test<T>, query?: object): (id: string, options?: RequestOptions) => Promise<T> {
    return async (id, options) => this.transport.json({ method: 'GET', path: this.pathOf(id), query }, options, isDone);
  }

  command<T extends object>(
    verb: string,
    isDone?: Test<T>,
    method: Method = 'POST',
  ): (id: string, body?: object, options?: RequestOptions) => Promise<T> {
    return async (id, body, options) =>
      this.transport.json({ method, path: this.pathOf(id, verb), body }, options, isDone);
  }
}

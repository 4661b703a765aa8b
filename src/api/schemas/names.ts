import { z } from 'zod';
import { isRecord } from '../../domain/shared/json';
import { actionSchema } from './actions';
import { clarificationSchema } from './clarifications';
import { roomSchema } from './rooms';
import { problemSchema } from './shared';
import { streamSchema } from './streams';
import { subagentSchema } from './subagents';

/** The schemas that several routes share. They are not in zod's global registry, which a host's own document may list. */
const SHARED: Record<string, z.ZodType> = {
  Clarification: clarificationSchema,
  Action: actionSchema,
  Room: roomSchema,
  Stream: streamSchema,
  Subagent: subagentSchema,
  Problem: problemSchema,
};

/** `actions.list` gives `ActionsList`. */
const pascalCase = (operation: string): string =>
  operation.replace(/(?:^|\W)(\w)/g, (_, first: string) => first.toUpperCase());
const referenceTo = (name: string): object => ({ $ref: `#/components/schemas/${name}` });

/** Gives each schema of the OpenAPI document a name, so that a generated client has one type for each. */
export class NamedSchemas {
  readonly components: Record<string, unknown> = {};
  /** The names of the shared schemas, by their JSON. */
  private readonly sharedNames = new Map<string, string>();

  constructor() {
    for (const [name, schema] of Object.entries(SHARED)) {
      this.components[name] = this.toJsonSchema(schema);
      this.sharedNames.set(JSON.stringify(this.components[name]), name);
    }
  }

  body(operation: string, schema: object): object {
    return this.add(`${pascalCase(operation)}Body`, schema);
  }

  result(operation: string, schema: z.ZodType): object {
    const linked = this.linked(this.toJsonSchema(schema)) as object;
    return '$ref' in linked ? linked : this.add(`${pascalCase(operation)}Result`, linked);
  }

  /** A part of `schema` that has an `id` in its metadata becomes a component of that name. */
  private toJsonSchema(schema: z.ZodType): object {
    // With `io: 'input'`, zod leaves each object open to the fields that later releases may add.
    const text = JSON.stringify(z.toJSONSchema(schema, { io: 'input' })).replaceAll(
      '"#/$defs/',
      '"#/components/schemas/',
    );
    const { $schema: _dialect, $defs, ...rest } = JSON.parse(text) as Record<string, unknown>;
    Object.assign(this.components, $defs);
    return rest;
  }

  private add(name: string, schema: object): object {
    this.components[name] = schema;
    return referenceTo(name);
  }

  /** `node`, with a reference in place of each shared schema that it holds. */
  private linked(node: unknown): unknown {
    if (Array.isArray(node)) return node.map((item) => this.linked(item));
    if (!isRecord(node)) return node;
    const name = this.sharedNames.get(JSON.stringify(node));
    if (name) return referenceTo(name);
    return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, this.linked(value)]));
  }
}

import { sql, type RawBuilder, type SqlBool } from 'kysely';
import type { ListFilters } from '../domain/journal/lists';
import { hashed, OVERSIZED, wordsOf, type Term, type Word } from '../domain/journal/words';
import type { Db } from '../store';
import { INDEXING } from '../store/journal-tables';
import type { AnyFlow } from '../temporal/flows';
import { nonEmpty, relatedTo, type IdQuery } from './access';
import { userKey } from './facts';
import { backlogOf } from './indexer';
import { Selection, type SelectionOptions, type SortKey, type Total } from './selection';
import type { Storage } from './storage';

/** A search stops counting here. */
const MAX_TOTAL = 1000;
/** Up to this many rows are read sooner than they are looked up. */
const FEW_ROWS = 2000;
/** With this many rows yet to be indexed, as after an upgrade, the index saves nothing. */
const LONG_BACKLOG = 20_000;
/** A sample has more rows only for a caller that wants more. */
const SAMPLE = { least: 256, most: 2000 };
/** What this share of a sample matches is common. */
const COMMON = 1 / 32;

/** Which of the matches are wanted: those of whole words, the rest, or both. */
type Tier = 'whole' | 'rest' | 'all';

interface Sample {
  keys: SortKey[];
  /** The rows that are in the tier, each with its status. */
  hits: (SortKey & { status: string })[];
  rareWords: Word[];
}

/** The rows of one flow that match some filters, `q` included, and that the caller may see. */
export async function select(
  storage: Storage,
  flow: AnyFlow,
  filters: ListFilters,
  options: SelectionOptions,
): Promise<Selection | Search> {
  const selection = await Selection.of(storage, flow, filters, options);
  const words = wordsOf(filters.q ?? '');
  return words.length === 0 ? selection : new Search(storage, flow, filters, selection, words);
}

/**
 * The rows of a selection that have some words. An index finds a rare word at once, but gives all of a common word's rows
 * when a page needs fifty, which the list's next few rows hold anyway. So a search reads a sample of those first, and
 * turns to the index when it finds too little there. Either way the stored text decides what matches.
 */
class Search {
  private readsAll?: boolean;
  /** Each tier of a first page, and its total, begin with the same sample. */
  private firstRows?: SortKey[];

  constructor(
    private readonly storage: Storage,
    private readonly flow: AnyFlow,
    private readonly filters: ListFilters,
    private readonly selection: Selection,
    private readonly words: Word[],
  ) {}

  get incomplete(): true | undefined {
    return this.selection.incomplete;
  }

  /** Unless an order was asked for, the matches of whole words come first. */
  async page(db: Db, after: SortKey | undefined, limit: number): Promise<SortKey[]> {
    if (this.filters.order !== undefined) return this.find(db, 'all', after, limit);
    const whole = after?.inexact ? [] : await this.find(db, 'whole', after, limit);
    if (whole.length === limit) return whole;
    const rest = await this.find(db, 'rest', after?.inexact ? after : undefined, limit - whole.length);
    return [...whole, ...rest.map((key) => ({ ...key, inexact: true }))];
  }

  async total(db: Db): Promise<Total> {
    const total = await this.count(db, MAX_TOTAL + 1);
    return total > MAX_TOTAL ? { total: MAX_TOTAL, total_capped: true } : { total };
  }

  private async count(db: Db, limit: number): Promise<number> {
    const where = this.inTier(db, 'all');
    if (await this.shouldReadAll(db)) return this.selection.narrowed({ where }).count(db, limit);
    const { hits, rareWords } = await this.sample(db, 'all', undefined, SAMPLE.least);
    if (hits.length >= SAMPLE.least * COMMON) {
      const hitsIn = (status: string): number => hits.filter((hit) => hit.status === status).length;
      let count = 0;
      for (const status of [...new Set(hits.map(({ status }) => status))].sort((a, b) => hitsIn(b) - hitsIn(a))) {
        // The word may be common only here, so no more is read than should be enough.
        const first = this.selection.firstIn(db, status, (2 * limit) / COMMON);
        const found = sql`select 1 from ${first} as r where ${where} limit ${limit - count}`;
        if ((count += await countOf(db, found)) === limit) return count;
      }
    }
    return this.selection.narrowed({ where, ids: this.candidates(db, 'all', rareWords) }).count(db, limit);
  }

  private async find(db: Db, tier: Tier, start: SortKey | undefined, limit: number): Promise<SortKey[]> {
    const where = this.inTier(db, tier);
    if (await this.shouldReadAll(db)) return this.selection.narrowed({ where }).page(db, start, limit);
    const found: SortKey[] = [];
    const size = Math.min(Math.max(limit, SAMPLE.least), SAMPLE.most);
    for (let read = size, after = start; ; read += size) {
      const { keys, hits, rareWords } = await this.sample(db, tier, after, size);
      found.push(...hits);
      if (found.length >= limit || keys.length < size) return found.slice(0, limit);
      after = keys.at(-1);
      if (found.length >= read * COMMON) continue;
      const rest = this.selection.narrowed({ where, ids: this.candidates(db, tier, rareWords) });
      return [...found, ...(await rest.page(db, after, limit - found.length))];
    }
  }

  private async shouldReadAll(db: Db): Promise<boolean> {
    return (this.readsAll ??=
      this.selection.isOfFew(db) ||
      (await this.selection.count(db, FEW_ROWS)) < FEW_ROWS ||
      (await countOf(db, sql`${backlogOf(db, this.storage.queue).limit(LONG_BACKLOG)}`)) === LONG_BACKLOG);
  }

  /** Looks at the rows that come next in the list. */
  private async sample(db: Db, tier: Tier, after: SortKey | undefined, size: number): Promise<Sample> {
    const keys = after
      ? await this.selection.page(db, after, size)
      : (this.firstRows ??= await this.selection.page(db, after, size));
    const flags = [this.inTier(db, tier), ...this.words.map((word) => this.has(db, word, patternIn(tier)))];
    const digits = flags.map((flag) => sql`case when ${flag} then '1' else '0' end`);
    const rows = await db
      .selectFrom('parley_journal_resources as r')
      .select([
        'id',
        'status',
        sql
          .join(digits, sql` || `)
          .$castTo<string>()
          .as('flags'),
      ])
      .where('id', 'in', nonEmpty(keys.map(({ id }) => id)))
      .execute();
    const having = (flag: number): typeof rows => rows.filter(({ flags }) => flags[flag] === '1');
    const statuses = new Map(having(0).map(({ id, status }) => [id, status]));
    return {
      keys,
      hits: keys.flatMap((key) => (statuses.has(key.id) ? { ...key, status: statuses.get(key.id) ?? '' } : [])),
      rareWords: this.words.filter((_word, index) => having(index + 1).length < size * COMMON),
    };
  }

  private inTier(db: Db, tier: Tier): RawBuilder<SqlBool> {
    const all = (pattern: 'whole' | 'loose'): RawBuilder<SqlBool> => {
      const each = this.words.map((word) => this.has(db, word, pattern));
      return sql`(${sql.join(each, sql` and `)})`;
    };
    return tier === 'rest' ? sql`(${all('loose')} and not ${all('whole')})` : all(patternIn(tier));
  }

  private has(db: Db, word: Word, pattern: 'whole' | 'loose'): RawBuilder<SqlBool> {
    const position = sql.raw(this.storage.isPostgres ? 'strpos' : 'instr');
    const needle = sql`case r.indexing when ${sql.lit(INDEXING.outdated)} then ${word.text} else ${word[pattern].needle} end`;
    const inText = sql<SqlBool>`${position}(r.search, ${needle}) > 0`;
    return this.storage.codec.hides ? sql`(${inText} or r.id in ${this.ofPeople(db, [word])})` : inText;
  }

  /** A codec hides people's ids, but a hash still finds the whole of one. */
  private ofPeople(db: Db, words: Word[]): IdQuery {
    const ids = [this.filters.q ?? '', ...words.map(({ typed }) => typed)];
    return relatedTo(db, ids.map(userKey), 'customer', 'responder', 'voter');
  }

  /** Every row that may match, and few others. Undefined if the index cannot tell. */
  private candidates(db: Db, tier: Tier, rareWords: Word[]): IdQuery | undefined {
    const terms = [rareWords, this.words]
      .map((words) => words.flatMap((word) => word[patternIn(tier)].terms))
      .find((some) => some.length > 0);
    if (!terms) return undefined;
    const { isPostgres, queue, codec } = this.storage;
    const syntax = isPostgres ? TSQUERY : FTS5;
    const written = ({ text, isPrefix }: Term): string =>
      hashed(this.flow.name, text) + (isPrefix ? syntax.prefix : '');
    const query = `(${terms.map(written).join(syntax.and)})${syntax.or}${hashed(this.flow.name, OVERSIZED)}`;
    const indexed = db
      .selectFrom('parley_journal_terms')
      .select('resource_id as id')
      .where(
        isPostgres
          ? sql<SqlBool>`terms @@ ${query}::tsquery`
          : sql<SqlBool>`number in (select rowid from parley_journal_index(${query}))`,
      );
    const ids = indexed.union([backlogOf(db, queue), ...(codec.hides ? [this.ofPeople(db, this.words)] : [])]);
    // PostgreSQL expects a prefix to match many rows, and would read the whole list. It expects an array to be short.
    return isPostgres ? db.selectNoFrom(sql<string>`unnest(array${ids})`.as('id')) : ids;
  }
}

const TSQUERY = { prefix: ':*', and: ' & ', or: ' | ' };
const FTS5 = { prefix: '*', and: ' AND ', or: ' OR ' };

function patternIn(tier: Tier): 'whole' | 'loose' {
  return tier === 'whole' ? 'whole' : 'loose';
}

async function countOf(db: Db, rows: RawBuilder<unknown>): Promise<number> {
  const counted = await sql<{ total: number }>`select count(*) as total from (${rows}) as counted`.execute(db);
  return counted.rows[0]?.total ?? 0;
}

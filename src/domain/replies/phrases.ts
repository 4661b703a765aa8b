/**
 * The phrases that a plain reply is made of, in one language. Each is a regular expression over lower-case words with
 * one space between them. In Chinese, Japanese and Korean there are no spaces.
 */
export interface Phrases {
  /** Agreement wherever it stands. */
  yes: string[];
  /** Agreement only where it opens a clause or follows a `yes`: "correct" agrees, and "please correct" does not. */
  approval?: string[];
  no: string[];
  /** Thanks and other words that decide nothing. */
  neutral: string[];
  /** Sequences of the above that mean something else together, such as a double negative. */
  traps?: string[];
}

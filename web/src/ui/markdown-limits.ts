const MAX_MARKS = 3000;
const MAX_TABLE_COLUMNS = 30;
const LONG_BLANK = /[ \t]{200}/;

/** Whether a text can be read as Markdown without freezing the tab. Some texts take the lexer seconds. */
export function isSafeToLex(text: string): boolean {
  const marks = text.match(/[*_[\]>~`<\n]/g)?.length ?? 0;
  const wide = (line: string): boolean => line.split('|').length > MAX_TABLE_COLUMNS + 2;
  return marks <= MAX_MARKS && !LONG_BLANK.test(text) && !text.split('\n').some(wide);
}

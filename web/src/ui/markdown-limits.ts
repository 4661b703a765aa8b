const MAX_MARKS = 3000;
const MAX_TABLE_COLUMNS = 30;
const LONG_BLANK = /[ \t]{200}/;

/** Whether a text can be read as Markdown without freezing the tab. Some texts take the lexer seconds. */
export function isSafeToLex(text: string): boolean {
  const marks = text.match(/[*_[\]>~`<\n]/g)?.length ?? 0;
  const wide = (line: string): boolean => line.split('|').length > MAX_TABLE_COLUMNS + 2;
  return marks <= MAX_MARKS && !LONG_BLANK.test(text) && !text.split('\n').some(wide);
}

/** Whether a table has a row with more cells than columns. Markdown drops the last ones, which may hold the figure that matters. */
export function hasExtraCells(table: string, columns: number): boolean {
  const cellsOf = (row: string): string[] =>
    row
      .replace(/\\./g, '_')
      .trim()
      .replace(/^\||[|\s]+$/g, '')
      .split('|');
  return table.split('\n').some((row) => cellsOf(row).length > columns);
}

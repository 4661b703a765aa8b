/** The mentions that wake every member, which no member may take as its handle. */
export const EVERYONE = ['all', 'everyone'];

/**
 * Text with its differences of case and width removed. Normalising sorts each run of combining marks in quadratic
 * time, so a run is first cut to the 30 that Unicode says real text never exceeds.
 */
export function fold(text: string): string {
  return text
    .replace(/[\p{M}\uff9e\uff9f]{31,}/gu, (run) => [...run.slice(0, 60)].slice(0, 30).join(''))
    .normalize('NFKC')
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .replaceAll('ς', 'σ');
}

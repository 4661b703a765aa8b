/* Exact sums. A number counts as the decimal that it is written as, so 0.1 and 0.2 make 0.3. */

/** Digits and a power of ten, such as `1999e-2`. Any text that JavaScript makes of a finite number is one too. */
export type Decimal = string;

export const ZERO: Decimal = '0';

function read(value: Decimal): { digits: bigint; power: number } {
  const [mantissa = '', power = '0'] = value.split('e');
  const [whole = '', fraction = ''] = mantissa.split('.');
  return { digits: BigInt(whole + fraction), power: Number(power) - fraction.length };
}

/** Both as whole numbers of the same power of ten. */
function aligned(left: Decimal, right: Decimal): [bigint, bigint, power: number] {
  const [a, b] = [read(left), read(right)];
  const power = Math.min(a.power, b.power);
  return [a.digits * 10n ** BigInt(a.power - power), b.digits * 10n ** BigInt(b.power - power), power];
}

function combine(left: Decimal, sign: bigint, right: Decimal): Decimal {
  const [a, b, power] = aligned(left, right);
  const digits = a + sign * b;
  return digits === 0n ? ZERO : `${digits}e${power}`;
}

/** In binary floating point, 19.99 is no multiple of 0.01. */
export function isMultiple(value: Decimal, step: Decimal): boolean {
  const [a, b] = aligned(value, step);
  return a % b === 0n;
}

export const plus = (a: Decimal, b: Decimal): Decimal => combine(a, 1n, b);
export const minus = (a: Decimal, b: Decimal): Decimal => combine(a, -1n, b);
export const exceeds = (a: Decimal, b: Decimal): boolean => minus(b, a).startsWith('-');

/** The nearest number that JSON can carry. */
export const toNumber = (value: Decimal): number => Math.min(Number(value), Number.MAX_VALUE);

import fc from 'fast-check';
import { readBody } from '../../src/api/http/request';
import { forwardedClients } from '../../src/api/access/loopback';
import { isLoopback } from '../../src/config/shared';
import { isFromOtherSite } from '../../src/api/access/origins';
import { authWarnings } from '../../src/config/auth';
import { parseKeepingDigits, roundedNumbersIn } from '../../src/json';

const read = (text) => readBody(Buffer.from(text), 'application/json');

test.each([
  ...['9007199254740993', '-9007199254740993', '9007199254740992', '9007199254740994', '100000000000000000000'],
  ...['9007199254740993.0', '9.007199254740993e15', '9007199254740993E0', '1.2345678901234568e+21'],
  ...['0.123456789012345678', '1234567890.12345678', '1e400', '-1E+400', '1e-400'],
])('%s is refused in a request, and kept as its digits in a result', (literal) => {
  const text = `{"metadata": {"ids": [1, ${literal}]}}`;
  expect(() => read(text)).toThrow(`metadata.ids.1 is a number that JSON would round; send it as a string`);
  expect(parseKeepingDigits(text)).toEqual({ metadata: { ids: [1, literal] } });
});

test.each([
  ...[
    '9007199254740991',
    '-9007199254740991',
    '0.30000000000000004',
    '0.10000000000000001',
    '19.990000000000000000000',
  ],
  ...['0.00000000000000000000125', '6.022e23', '1E3', '0e999', '-0.0', '"9007199254740993"'],
])('%s is read as JSON.parse reads it', (literal) => {
  const text = `{"a": 0, "a": ${literal}}`;
  expect([read(text), parseKeepingDigits(text)]).toEqual([JSON.parse(text), JSON.parse(text)]);
});

test('a whole number either arrives exactly or is refused', () => {
  fc.assert(
    fc.property(fc.oneof(fc.bigInt(), fc.bigInt(2n ** 53n - 9n, 2n ** 53n + 9n)), (whole) => {
      const [kept] = parseKeepingDigits(`[${whole}]`);
      expect(BigInt(kept)).toBe(whole);
      expect(roundedNumbersIn(`[${whole}]`)).toHaveLength(typeof kept === 'string' ? 1 : 0);
    }),
    { seed: 1 },
  );
});

test('any other JSON reads the same through either parser, and no key hides a number', () => {
  const small = fc.jsonValue().filter((value) => !/\d{16}|e\+/.test(JSON.stringify(value).replaceAll('.', '')));
  fc.assert(
    fc.property(small, (value) => {
      const text = JSON.stringify([1e-7, value]);
      expect(JSON.stringify(parseKeepingDigits(text))).toBe(text);
    }),
    { seed: 1 },
  );
  const text = '{"__proto__": {"id": 9007199254740993}}';
  expect(roundedNumbersIn(text)).toHaveLength(1);
  expect(parseKeepingDigits(text).id).toBeUndefined();
});

const APP = 'https://app.example';
const OTHER = 'https://other.example';

test.each([
  [false, {}],
  [false, { origin: 'https://parley.example' }],
  [false, { origin: 'https://parley.example', host: 'Parley.example:443' }],
  [false, { origin: 'https://shop.example', 'x-forwarded-host': 'shop.example' }],
  [false, { origin: 'https://shop.example', 'sec-fetch-site': 'same-origin' }],
  [false, { 'sec-fetch-site': 'none' }],
  [false, { origin: APP, 'sec-fetch-site': 'cross-site' }],
  [true, { origin: OTHER }],
  [true, { origin: 'null' }],
  [true, { origin: 'https://parley.example:8443' }],
  [true, { origin: `${APP}.other.example` }],
  [true, { 'sec-fetch-site': 'cross-site' }],
  [true, { origin: 'https://blog.parley.example', 'sec-fetch-site': 'same-site' }],
  [true, { origin: 'http://parley.example', 'sec-fetch-site': 'cross-site' }],
])('from another site is %s for %j', (expected, headers) => {
  expect(isFromOtherSite({ host: 'parley.example', ...headers }, [APP])).toBe(expected);
});

test("the origin * admits a page's own credential, and never the user's cookies", () => {
  const credentials = [
    { authorization: 'Bearer x' },
    { 'x-api-key': 'x' },
    { cookie: 'x' },
    { authorization: 'Basic x' },
  ];
  expect(credentials.map((each) => isFromOtherSite({ origin: OTHER, ...each }, ['*']))).toEqual([
    false,
    false,
    true,
    true,
  ]);
});

test.each([
  [true, { 'x-forwarded-for': '127.0.0.1, ::1, ::ffff:127.0.0.1, 0:0:0:0:0:0:0:1, 127.0.0.2:5000' }],
  [true, { forwarded: 'for="[::1]:4711";proto=https;by=203.0.113.9', 'x-forwarded-for': '' }],
  [false, { 'x-forwarded-for': '203.0.113.9' }],
  [false, { 'x-forwarded-for': '127.0.0.1, 203.0.113.9' }],
  [false, { 'x-forwarded-for': '192.168.1.4, 127.0.0.1' }],
  [false, { forwarded: 'for=127.0.0.1, proto=http; For="[2001:db8::1]:4711"' }],
  [false, { forwarded: 'for=unknown' }],
  ...['x-real-ip', 'cf-connecting-ip', 'true-client-ip', 'x-client-ip', 'x-original-forwarded-for'].map((name) => [
    false,
    { [name]: '2001:db8::1' },
  ]),
])('forwarded for this machine only is %s for %j', (expected, headers) => {
  expect(forwardedClients(headers).every(isLoopback)).toBe(expected);
});

test('an unset or short secret is warned of by its path alone', () => {
  const long = 'x'.repeat(32);
  const warnings = (auth) => [...authWarnings(auth)].map((text) => /^\S+ (is unset|has fewer)/.exec(text)[0]);
  expect(warnings({ keys: [{ key: long }], tokenSecret: undefined })).toEqual(['auth.tokenSecret is unset']);
  expect(warnings({ keys: [{ key: long }, { key: 'k' }], tokenSecret: [long, 's'] })).toEqual([
    'auth.tokenSecret has fewer',
    'auth.keys.1.key has fewer',
  ]);
  expect([undefined, { keys: [{ key: long }] }, { tokenSecret: long }].flatMap(warnings)).toEqual([]);
});

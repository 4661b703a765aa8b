const { BENCH_TELEGRAM, BENCH_RATE } = process.env;

export default {
  // The subject `tg-123` has the chat 123.
  people: { addressesOf: (subject) => ({ telegram: subject.slice(3) }), subjectOf: ({ user }) => `tg-${user}` },
  channels: { shop: { telegram: JSON.parse(BENCH_TELEGRAM), rate: JSON.parse(BENCH_RATE) } },
};

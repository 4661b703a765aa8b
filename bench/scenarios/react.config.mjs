export default { auth: { corsOrigins: [process.env.BENCH_SITE] } };

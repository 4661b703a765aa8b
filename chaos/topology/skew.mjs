// Loaded before a program, this sets the program's clock off by SKEW_MS.
const { now } = Date;
const skewed = () => now() + Number(process.env.SKEW_MS);

Date.now = skewed;
globalThis.Date = new Proxy(Date, {
  construct: (target, args, subclass) => Reflect.construct(target, args.length > 0 ? args : [skewed()], subclass),
});

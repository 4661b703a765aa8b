// One file to Jest, so that all of these share one browser and one worker.
const SCREENS = ['recovery', 'inbox', 'approvals', 'attention', 'history', 'rooms', 'access'];

if (process.env.PARLEY_TEST_CHROMIUM) for (const name of SCREENS) jest.requireActual(`./screens/${name}`);
else test.skip('the console in a browser, which needs Chromium', () => undefined);

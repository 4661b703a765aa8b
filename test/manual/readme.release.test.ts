import { join } from 'node:path';
import { Shop } from '../../examples/support-desk/shop';
import { ANY_PORTS, devReady, folderWith, Process } from '../support/processes';
import { samplesOf, shell } from './pages';

jest.setTimeout(240_000);

test('every curl in the README runs as written, and the shop pays once', async () => {
  const data = folderWith();
  const desk = await devReady(new Process('npm', ['start', '--', '--data', data, ...ANY_PORTS]));
  await desk.printed(/Kill it at any moment/);
  const script = samplesOf('README.md', 'sh')
    .filter((code) => code.includes('curl '))
    .join('');
  const confirm = script.split('\n').find((line) => line.includes('/confirm'));

  // The README invites its reader to send it twice.
  const printed = await shell(desk, `${script}${confirm}\n`);

  expect(printed).toMatch(/"status":"answered".*"status":"succeeded".*"status":"succeeded"/);
  expect(new Shop(join(data, 'shop.db')).ledger()).toMatchObject([{ order_id: 'A-1001' }]);
});

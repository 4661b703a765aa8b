import { demo } from '../../examples/chat-approvals/demo';

test('through kills, a refund goes from Telegram to a manager, is paid once, and every card ends on its outcome', async () => {
  const lines = [];
  await demo(process.env.PARLEY_TEST_TEMPORAL, (line) => lines.push(line)).catch((error) => {
    throw new Error(`${error.message}, after:\n${lines.join('\n')}`);
  });
  expect(lines.filter((line) => line.startsWith('Order'))).toEqual([
    'Order A-17 was paid once, and every card says: ✅ Done.',
    'Order X-99 was paid once, and every card says: ❓ Outcome unknown.',
  ]);
}, 240_000);

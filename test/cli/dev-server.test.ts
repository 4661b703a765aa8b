import { Connection } from '@temporalio/client';

test('the development server keeps closed workflows for a year and knows the search attributes', async () => {
  const connection = await Connection.connect({ address: process.env.PARLEY_TEST_TEMPORAL });
  try {
    const { config } = await connection.workflowService.describeNamespace({ namespace: 'default' });
    expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(365 * 86_400);
    const { customAttributes } = await connection.operatorService.listSearchAttributes({ namespace: 'default' });
    expect(customAttributes).toMatchObject({ ParleyStatus: 2, ParleySession: 2 });
  } finally {
    await connection.close();
  }
});

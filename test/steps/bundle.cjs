// Prints the bundle of these tests' workflows. Temporal's bundler does not load under Jest.
const { join } = require('node:path');
const { bundleWorkflowCode, DefaultLogger } = require('@temporalio/worker');

bundleWorkflowCode({ workflowsPath: join(__dirname, 'workflows.ts'), logger: new DefaultLogger('ERROR') }).then(
  ({ code }) => process.stdout.write(code),
);

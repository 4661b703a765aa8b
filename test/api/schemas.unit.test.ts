import { spawnSync } from 'node:child_process';
import { join } from 'node:path';

test("the OpenAPI document's schemas are those of the replies' types", () => {
  const script = join(__dirname, '../../scripts/schemas.mjs');
  const { status, stderr } = spawnSync(process.execPath, [script, '--check'], { encoding: 'utf8' });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
});

// Runs the program named by its arguments for exactly as long as its own parent lives. The kernel closes the IPC
// channel however the parent ends, `kill -9` included. Plain JavaScript, so that Node can run it from src/ too.
const { spawn } = require('node:child_process');

const [program = '', ...args] = process.argv.slice(2);
const child = spawn(program, args, { stdio: ['ignore', 'ignore', 'inherit'], windowsHide: true });

child.on('spawn', () => process.send?.(child.pid, () => {}));
child.on('error', (error) => {
  console.error(error.message);
  process.exit(1);
});
child.on('exit', (code) => process.exit(code ?? 1));

// Every commit is already on disk, and a restart is waiting for the ports, so the server is simply killed.
process.on('disconnect', () => child.kill('SIGKILL'));
if (!process.connected) child.kill('SIGKILL');

// A service manager signals every process at once. The parent needs the server until it has drained.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => {});

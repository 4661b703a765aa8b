#!/usr/bin/env node
const args = process.argv.slice(2);

// Every sub-agent run starts this command, so it skips the argument parser and everything that other commands load.
if (args.length === 1 && (args[0] === 'subagent-rpc' || args[0] === '--subagent-rpc')) {
  void import('../agent/index.js').then(({ serveRpc }) => serveRpc());
} else {
  void import('./program.js').then(({ runCli }) => runCli(args));
}

import { serveRpc } from './index';

/** What a worker starts for each run: `parley subagent-rpc` without the rest of the command line. */
void serveRpc();

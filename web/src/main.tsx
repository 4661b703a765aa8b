import { render } from 'preact';
import { ConnectionContext } from '../../src/sdk/react/live/context';
import { connection } from './api/client';
import { App } from './app';
import { keepPageSteady } from './ui/steady';
import '../../src/sdk/react/styles.css';
import './styles/base.css';
import './styles/shell.css';
import './styles/controls.css';
import './styles/details.css';
import './styles/pages.css';
import './styles/markdown.css';
import './styles/rooms.css';

keepPageSteady();
render(
  <ConnectionContext.Provider value={connection}>
    <App />
  </ConnectionContext.Provider>,
  document.getElementById('app') ?? document.body,
);

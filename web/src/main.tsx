import { render } from 'preact';
import { App } from './app';
import { keepPageSteady } from './ui/steady';
import './styles/base.css';
import './styles/shell.css';
import './styles/controls.css';
import './styles/cards.css';
import './styles/pages.css';
import './styles/markdown.css';
import './styles/rooms.css';

keepPageSteady();
render(<App />, document.getElementById('app') ?? document.body);

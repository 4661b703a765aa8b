import { render } from 'preact';
import { App } from './app';
import './styles/base.css';
import './styles/shell.css';
import './styles/controls.css';
import './styles/cards.css';
import './styles/rooms.css';

render(<App />, document.getElementById('app') ?? document.body);

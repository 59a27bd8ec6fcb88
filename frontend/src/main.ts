import { mount, tick } from 'svelte';
import { Show } from './lib/api';
import App from './App.svelte';
import './theme.css';
import './base.css';
import { preferences } from './lib/preferences.svelte';
import { workspace } from './lib/workspace.svelte';

try {
  await Promise.all([preferences.load(), workspace.follow()]);
  mount(App, { target: document.getElementById('app') ?? document.body });
  await tick();
} finally {
  await Show();
}

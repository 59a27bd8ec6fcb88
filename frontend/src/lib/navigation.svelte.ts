import { preferences } from './preferences.svelte';

export const pages = ['connections', 'permissions', 'logs', 'settings', 'legal', 'help', 'about'] as const;
export type PageName = (typeof pages)[number];

/** Where the operator is. Pages share it, so that one can lead to a place in another. */
class Navigation {
  readonly page = $derived(pages.find((page) => page === preferences.current.page) ?? 'connections');
  /** The name of the connection that was last looked at. */
  connection = $state('');
  settings = $state<'general' | 'client' | 'tokens' | 'storage'>('general');

  go(page: PageName): void {
    preferences.change({ page });
  }

  goToSettings(tab: Navigation['settings']): void {
    this.settings = tab;
    this.go('settings');
  }
}

export const navigation = new Navigation();

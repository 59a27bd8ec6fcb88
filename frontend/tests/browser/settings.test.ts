import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { expectAccessible, freePort, press, startApp, type App } from './app';
import { root } from './build';

let app: App;
let page: Page;

const dialog = () => page.getByRole('dialog').last();

async function openSettings(tab: string) {
  await app.open('Settings');
  await page.getByRole('tab', { name: tab }).click();
}

beforeAll(async () => {
  app = await startApp();
  page = app.page;
});
afterEach(() => expect(app.faults).toEqual([]));
afterAll(() => app?.stop());

test('a password goes to the vault and never comes back; rules stay editable while the database is down', async () => {
  const password = 'tea-for-two-and-two';
  await press(page, 'Add connection');
  await page.getByLabel('Paste a URL').fill(`postgres://app:${password}@127.0.0.1:${await freePort()}/books`);
  await expect.poll(() => page.getByLabel('Password', { exact: true }).inputValue()).toBe(password);
  for (const name of ['TLS', 'SSH tunnel', 'Limits and safety']) {
    await page.getByRole('tab', { name }).click();
    await expectAccessible(page, name);
  }
  await page.getByRole('switch', { name: 'Scrub free text' }).click();
  await press(dialog(), 'Save');
  await page.getByLabel('Master password').fill('a long master password');
  await page.getByLabel('Repeat the password').fill('a long master password');
  await press(dialog(), 'Create vault');
  await page.getByRole('row', { name: /books/ }).dblclick();

  expect(await page.getByLabel('Password', { exact: true }).inputValue()).toBe('');
  const overview = JSON.stringify(await page.evaluate('window.go.console.API.Overview()'));
  expect(overview).toContain('"scrub_text":true');
  expect(overview).not.toContain(password);
  await press(dialog(), 'Test');
  await dialog().getByRole('alert').waitFor();
  await page.keyboard.press('Escape');

  await app.open('Permissions');
  await page.getByText('You can still edit the rules').waitFor();
  await press(page, 'Add rule');
  await dialog().getByLabel('Schema').fill('public');
  await dialog().getByLabel('Name').fill('*');
  await press(dialog(), 'Save');
  await page.getByRole('row', { name: /Allow public\.\* select/ }).waitFor();
});

test('connections are imported from a file', async () => {
  const file = join(app.home, '.env');
  writeFileSync(file, `DB_REPORTS=mysql://reader:hunter2-hunter2@127.0.0.1:${await freePort()}/reports\n`);
  await app.open('Connections');
  await press(page, 'More actions');
  await page.getByRole('menuitem', { name: 'Import' }).click();
  await dialog().getByLabel('File', { exact: true }).fill(file);
  await dialog().getByRole('cell', { name: 'New' }).waitFor();
  expect(await page.content()).not.toContain('hunter2');
  await expectAccessible(page, 'import');
  await press(dialog(), 'Add 1 connection');
  await page.getByRole('row', { name: /MySQL.*reader@/ }).waitFor();
});

test('the wizard’s Test starts the command of its snippet', async () => {
  await openSettings('Client');
  await page.getByText('"--cli"').waitFor();
  await press(page, 'Test');
  await page.getByText('answered with 38 tools').waitFor();
  await expectAccessible(page, 'wizard');
  await page.getByRole('radio', { name: 'Lean list' }).click();
  await page.getByText('"lean"').waitFor();
  await press(page, 'Test');
  await page.getByText('answered with 3 tools').waitFor();
  await openSettings('Storage');
  await page.getByText(join(app.home, 'stores', 'audit.db')).waitFor();
  await expectAccessible(page, 'storage');
});

test('the status bar serves HTTP to the holder of a token, until it is revoked', async () => {
  const address = `127.0.0.1:${await freePort()}`;
  await openSettings('Tokens and HTTP');
  await page.getByLabel('Address').fill(address);
  await press(page, 'Add token');
  await dialog().getByLabel('Name').fill('desk');
  await press(dialog(), 'Add');
  const token = await dialog().locator('pre').innerText();
  await press(dialog(), 'Close');
  await press(page, 'Start');
  const url = await page.getByRole('contentinfo').getByText(address).innerText();

  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'over-http', version: '1' } };
  const greet = () =>
    fetch(url, {
      method: 'POST',
      headers: {
        authorization: `Bearer ${token}`,
        'content-type': 'application/json',
        accept: 'application/json, text/event-stream',
      },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params }),
    });
  expect((await greet()).status).toBe(200);
  await page.getByRole('contentinfo').getByText('over-http').waitFor();
  await expectAccessible(page, 'tokens');
  await press(page, 'Revoke');
  await press(dialog(), 'Revoke');
  await page.getByText('No tokens yet').waitFor();
  expect((await greet()).status).toBe(401);
  await press(page, 'Stop');
  await page.getByText('HTTP server is off').waitFor();
  await expect(greet()).rejects.toThrow();
});

test('sample data fills the pages and changes nothing', async () => {
  const rules = app.command('rule', 'list', '--json');
  await openSettings('General');
  await page.getByRole('switch', { name: 'Show sample data' }).click();
  await page.getByRole('contentinfo').getByText('Sample data').waitFor();
  await app.open('Logs');
  await page
    .getByRole('row', { name: /run-read-query/ })
    .first()
    .waitFor();
  await app.open('Permissions');
  await page.getByRole('treeitem', { name: /orders/ }).click();
  await press(page, 'Deny');
  await page.getByText('Nothing can be changed while sample data is shown').waitFor();
  await press(page, 'Close');
  await openSettings('General');
  await page.getByRole('switch', { name: 'Show sample data' }).click();
  await page.getByRole('contentinfo').getByText('Sample data').waitFor({ state: 'detached' });
  expect(app.command('rule', 'list', '--json')).toBe(rules);
});

test('every language applies at once, and the choices outlast the page', async () => {
  const folder = join(root, 'frontend/src/locales');
  for (const file of [...readdirSync(folder), 'en-US.json']) {
    const messages = JSON.parse(readFileSync(join(folder, file), 'utf8'));
    await page.getByRole('combobox').selectOption(file.replace('.json', ''));
    await page.getByRole('heading', { name: messages['page.settings'], level: 1 }).waitFor();
    await expect.poll(() => page.locator('html').getAttribute('lang')).toBe(file.replace('.json', ''));
  }
  await page.getByRole('radio', { name: 'Dark' }).click();
  await page.keyboard.press('Control+6');
  await expect.poll(() => readFileSync(join(app.home, 'stores', 'window.json'), 'utf8')).toContain('"help"');
  await page.reload();
  await page.getByRole('heading', { name: 'Help', level: 1 }).waitFor();
  expect(await page.locator('html').getAttribute('data-theme')).toBe('dark');
});

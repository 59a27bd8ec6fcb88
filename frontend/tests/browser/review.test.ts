import { renameSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { button, expectAccessible, press, startApp, type App } from './app';
import type { Client } from './client';

// The tests of this file are the steps of one story on the demo shop, and run in order.
let app: App;
let page: Page;
let client: Client;
let file: string;

const dialog = () => page.getByRole('dialog').last();
const sidebar = () => page.getByRole('navigation', { name: 'Pages' });
const treeItem = (name: RegExp) => page.getByRole('treeitem', { name }).first();
const listItem = (region: string, text: string) =>
  page.getByRole('region', { name: region }).getByRole('listitem').filter({ hasText: text }).first();
const query = (sql: string, by = client) => by.call('run-read-query', { connection: 'demo', sql });

async function openReview() {
  await app.open('Permissions');
  await page.getByRole('tab', { name: 'Review' }).click();
}

async function allowLastCall(text: RegExp) {
  await app.open('Logs');
  await page.getByRole('row', { name: text }).first().click();
  await press(page, 'Allow this');
}

/** Makes the next call of a method wait, until the returned function fails it. */
async function stall(method: string) {
  await page.evaluate(`{
    const api = window.go.console.API, real = api.${method};
    api.${method} = () => new Promise((_, reject) => (window.failCall = () => (api.${method} = real, reject('gone'))));
  }`);
  return () => page.evaluate('window.failCall()');
}

beforeAll(async () => {
  app = await startApp();
  page = app.page;
  await press(page, 'Add the demo shop');
  file = await page.getByRole('gridcell').nth(2).innerText();
  client = await app.client('assistant');
});
afterEach(() => expect(app.faults).toEqual([]));
afterAll(async () => {
  await client?.close();
  await app?.stop();
});

test('a review is empty at first', async () => {
  await openReview();
  await page.getByText('Nothing to review').waitFor();
  await expectAccessible(page, 'empty review');
});

test('what a migration leaves held is counted, and marked in the tree and the rules', async () => {
  await app.open('Connections');
  app.migrate(file, 'ALTER TABLE salaries RENAME TO wages; ALTER TABLE customers ADD COLUMN ssn TEXT');
  expect((await query('SELECT * FROM wages')).error?.code).toBe('denied');
  await sidebar().getByRole('img', { name: 'Held for review: 2' }).waitFor();

  await app.open('Permissions');
  await listItem('Held', 'main.wages').getByText('protected main.salaries').waitFor();
  await listItem('Rules that match nothing', 'main.salaries').waitFor();
  await treeItem(/wages Held/).waitFor();
  await expectAccessible(page, 'review');
  await page.getByRole('tab', { name: 'Rules' }).click();
  await page.getByRole('row', { name: /Matches nothing ?main\.salaries/ }).waitFor();
  await expectAccessible(page, 'unmatched rule');
  await treeItem(/customers/).dblclick();
  await treeItem(/ssn Held/).click();
  await expectAccessible(page, 'held column');
});

test('Allow this does not pass a hold', async () => {
  await allowLastCall(/Denied.*FROM wages/);
  await dialog().getByText('held for review').waitFor();
  expect(await button(dialog(), 'Allow').isDisabled()).toBe(true);
  await press(dialog(), 'Cancel');
});

test('protections move to a new name in one step, and a column is released', async () => {
  await openReview();
  await press(listItem('Rules that match nothing', 'main.salaries'), 'Move protections');
  expect(await dialog().getByLabel('New name').inputValue()).toBe('main.wages');
  await dialog().getByLabel('New name').fill('main.nothing');
  await press(dialog(), 'Save');
  await dialog().getByRole('alert').waitFor();
  await expectAccessible(page, 'move');
  await dialog().getByLabel('New name').fill('main.wages');
  await press(dialog(), 'Save');
  await treeItem(/wages Denied/).waitFor();
  expect((await query('SELECT * FROM wages')).error?.code).toBe('denied');

  expect((await query('SELECT ssn FROM customers')).error).toBeDefined();
  await press(listItem('Held', 'customers.ssn'), 'Release');
  await press(dialog(), 'Release');
  await page.getByText('Nothing to review').waitFor();
  await sidebar().getByRole('img', { name: /Held/ }).waitFor({ state: 'detached' });
  expect((await query('SELECT ssn FROM customers WHERE id = 1')).rows).toEqual([[null]]);
});

test('a connection can hold all new objects', async () => {
  await app.open('Connections');
  await press(page, 'Edit');
  await dialog().getByLabel('Options').fill('no_such_option=1');
  await press(dialog(), 'Save');
  await dialog().getByRole('alert').getByText('no_such_option').first().waitFor();
  await dialog().getByLabel('Options').fill('');
  await page.getByRole('tab', { name: 'Limits and safety' }).click();
  await page.getByRole('switch', { name: 'Hold all new objects' }).click();
  await press(dialog(), 'Save');
  await dialog().waitFor({ state: 'detached' });
  app.migrate(file, 'CREATE TABLE weather (sky TEXT)');
  await openReview();
  await listItem('Held', 'main.weather').waitFor();
});

test('Allow this lets one role past everybody’s deny, and only as it was shown', async () => {
  const payroll = await app.client('payroll', '--role', 'payroll');
  expect((await query('SELECT job FROM wages', payroll)).error?.code).toBe('denied');
  await allowLastCall(/Denied.*SELECT job/);
  await dialog().getByText('No rule names payroll').waitFor();
  await dialog().getByRole('row', { name: 'main.wages describe select payroll' }).waitFor();
  await expectAccessible(page, 'Allow this for a new role');

  app.command('rule', 'allow', 'demo', 'table', 'main.reviews', 'select', '--role', 'payroll');
  await dialog().getByRole('checkbox').check();
  await press(dialog(), 'Allow');
  await dialog().getByText('have changed since this was shown').waitFor();
  expect(await dialog().getByText('No rule names').count()).toBe(0);
  expect((await query('SELECT job FROM wages', payroll)).error?.code).toBe('denied');
  await expectAccessible(page, 'Allow this outdated');

  await dialog().getByRole('checkbox').check();
  await press(dialog(), 'Allow');
  await dialog().waitFor({ state: 'detached' });
  expect((await query('SELECT job FROM wages', payroll)).error).toBeUndefined();
  expect((await query('SELECT job FROM wages')).error?.code).toBe('denied');
  await payroll.close();
});

test('a token and a snippet take several roles, and an unknown one is explained', async () => {
  await app.open('Settings');
  await page.getByRole('tab', { name: 'Tokens and HTTP' }).click();
  await press(page, 'Add token');
  await dialog().getByLabel('Name').fill('team');
  await dialog().getByLabel('payroll').check();
  await dialog().getByLabel('New role').fill('europe');
  await dialog().getByText('No rule names europe').waitFor();
  await expectAccessible(page, 'token with roles');
  await press(dialog(), 'Add');
  await press(dialog(), 'Close');
  await page.getByRole('row', { name: /payroll, europe No rule names europe/ }).waitFor();

  await page.getByRole('tab', { name: 'Client' }).click();
  for (const role of ['europe', 'payroll']) await page.getByLabel(role).check();
  await page.getByText(/"--role",\s+"europe",\s+"--role",\s+"payroll"/).waitFor();
  await expectAccessible(page, 'wizard with roles');
});

test('a system table is given trust in the rule editor', async () => {
  const statistics = 'SELECT count(*) >= 0 FROM sqlite_sequence';
  app.migrate(file, 'CREATE TABLE tickets (id INTEGER PRIMARY KEY AUTOINCREMENT)');
  app.command('rule', 'allow', 'demo', 'table', 'main.sqlite_sequence', 'select');
  expect((await query(statistics)).error).toBeDefined();
  await app.open('Permissions');
  await page.getByRole('tab', { name: 'Rules' }).click();
  await page.getByRole('row', { name: /sqlite_sequence/ }).dblclick();
  await dialog().getByLabel('trust').check();
  await dialog().getByText('This system object can hold values').waitFor();
  await expectAccessible(page, 'trust on a table');
  await press(dialog(), 'Save');
  await dialog().waitFor({ state: 'detached' });
  expect((await query(statistics)).rows).toEqual([[1]]);
});

test('recent writes are listed and undone, and the log tells a preview and a wait from a write', async () => {
  const stars = async () => (await query('SELECT stars FROM reviews WHERE id = 1')).rows;
  const write = (tool: string, args: object) =>
    client.call(tool, { connection: 'demo', table: 'reviews', where: 'id = 1', ...args });
  await app.open('Logs');
  await press(page, 'Recent writes');
  await dialog().getByText('No recent writes').waitFor();
  await expectAccessible(page, 'no writes');
  await press(dialog(), 'Close');

  await write('delete-rows', { preview: true });
  await page.getByRole('row', { name: /Preview delete-rows/ }).waitFor();
  const declined = write('delete-rows', {});
  await expect.poll(() => dialog().getByRole('checkbox').isEnabled()).toBe(true);
  await press(dialog(), 'Later');
  await page.getByRole('row', { name: /Waiting delete-rows/ }).waitFor();
  await press(page, '1 request waits');
  await expect.poll(() => dialog().getByRole('checkbox').isEnabled()).toBe(true);
  await press(dialog(), 'Deny');
  expect((await declined).error?.code).toBe('declined');
  await page.getByRole('row', { name: /Waited delete-rows/ }).waitFor();
  await expectAccessible(page, 'outcomes');

  const before = await stars();
  expect((await write('update-rows', { values: { stars: 1 } })).affected).toBe(1);
  expect(await stars()).not.toEqual(before);
  await press(page, 'Recent writes');
  await dialog()
    .getByRole('row', { name: /Can be undone/ })
    .click();
  await expectAccessible(page, 'writes');
  await press(dialog(), 'Undo');
  await dialog().getByText('1 row gets its old values').waitFor();
  await press(dialog(), 'Undo');
  await page.getByRole('row', { name: /Undone/ }).waitFor();
  expect(await button(dialog(), 'Undo').isDisabled()).toBe(true);
  expect(await stars()).toEqual(before);
  await press(dialog(), 'Close');
});

test.each([
  ['Review', () => app.open('Help').then(openReview)],
  ['Writes', () => app.open('Logs').then(() => press(page, 'Recent writes'))],
  ['Propose', () => allowLastCall(/Denied/)],
])('%s shows that it is busy, and then that it failed', async (method, open) => {
  const fail = await stall(method);
  await open();
  const place = method === 'Review' ? page.getByRole('tabpanel') : dialog();
  await place.getByText('Loading…').waitFor();
  await fail();
  await place.getByRole('alert').getByText('gone').waitFor();
  await page.keyboard.press('Escape');
});

test('a review says why it failed', async () => {
  await app.open('Help');
  renameSync(file, `${file}.moved`);
  await openReview();
  await page.getByRole('tabpanel').getByRole('alert').waitFor();
  await expectAccessible(page, 'failed review');
});

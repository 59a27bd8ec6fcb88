import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { button, expectAccessible, press, startApp, type App } from './app';
import type { Client } from './client';

// The tests of this file are the steps of one story, and run in order.
const markup = '<img src=x onerror=alert(1)>';
let app: App;
let page: Page;
let client: Client;

const dialog = () => page.getByRole('dialog').last();
const treeItem = (name: string | RegExp) => page.getByRole('treeitem', { name }).first();
const logRow = (name: RegExp) => page.getByRole('row', { name }).first();
const ask = (tool: string, args: object) => client.call(tool, { connection: 'shop', ...args });
const query = (sql: string) => ask('run-read-query', { sql });

async function approve() {
  await dialog().getByRole('checkbox').check();
  await press(dialog(), 'Approve');
}

beforeAll(async () => {
  app = await startApp();
  page = app.page;
});
afterEach(() => expect(app.faults).toEqual([]));
afterAll(async () => {
  await client?.close();
  await app?.stop();
});

test('a first run opens on Connections, and every page is accessible while empty', async () => {
  await page.getByText('Connect your first database').waitFor();
  for (const name of ['Permissions', 'Logs', 'Settings', 'Legal', 'Help', 'About', 'Connections']) {
    await app.open(name);
    await page.getByRole('heading', { name, level: 1 }).waitFor();
    await expectAccessible(page, `${name} at first`);
  }
});

test('a connection is added from a pasted URL, and tested', async () => {
  await press(page, 'Add the demo shop');
  await page.getByRole('row', { name: /demo/ }).waitFor();
  const file = join(app.home, 'shop.db');
  copyFileSync(await page.getByRole('gridcell').nth(2).innerText(), file);

  await press(page, 'Add connection');
  await page.getByLabel('Paste a URL').fill(`sqlite:///${file}`);
  await expect.poll(() => page.getByLabel('Database file').inputValue()).toBe(file);
  await press(dialog(), 'Test');
  await dialog().getByText('Connected to SQLite').waitFor();
  await page.getByLabel('Description').fill(markup);
  await expectAccessible(page, 'connection dialog');
  await press(dialog(), 'Save');
  await page.getByRole('row', { name: /shop.*No rules/ }).waitFor();
  await page.getByText(markup).waitFor();
  await expectAccessible(page, 'Connections');
});

test('a denied client is let through with Allow this, and no further', async () => {
  client = await app.client(markup);
  await app.open('Logs');
  expect((await query('SELECT name FROM products WHERE id = 1')).error?.code).toBe('denied');
  await logRow(/Denied/).click();
  await expectAccessible(page, 'Logs');
  await press(page, 'Allow this');
  await dialog()
    .getByRole('row', { name: /main\.products describe select Everybody/ })
    .waitFor();
  await expectAccessible(page, 'Allow this');
  await press(dialog(), 'Allow');
  await dialog().waitFor({ state: 'detached' });

  expect((await query('SELECT name FROM products WHERE id = 1')).rows).toEqual([['Gatehouse Breakfast']]);
  expect((await query('SELECT * FROM salaries')).error?.code).toBe('denied');
  await button(page, /^1 client/).waitFor();
});

test('the tree shows padlocks, what blocks a view, and grants a schema in one click', async () => {
  await app.open('Permissions');
  await treeItem(/products.*select.*Own rule/).waitFor();
  await treeItem(/salaries.*No rule reaches this/).waitFor();

  await treeItem(/team_costs/).click();
  await press(page.getByRole('tabpanel'), 'Allow reading');
  await treeItem(/team_costs.*Blocked by salaries/).waitFor();
  await expectAccessible(page, 'Permissions');

  await treeItem(/^main/).click();
  await press(page.getByRole('tabpanel'), 'Allow reading');
  await treeItem(/salaries.*select.*Wider rule/).click();
  expect((await query('SELECT count(*) > 0 FROM team_costs')).rows).toEqual([[1]]);
  await press(page, 'Deny');
  await treeItem(/salaries.*Denied.*Own rule/).waitFor();
  expect((await query('SELECT * FROM team_costs')).error?.code).toBe('denied');

  await page.getByRole('tab', { name: 'Check SQL' }).click();
  await page.getByLabel('Statement').fill('SELECT * FROM team_costs');
  await page.getByRole('listitem').filter({ hasText: 'deny table main.salaries' }).waitFor();
  await expectAccessible(page, 'Check SQL');
});

test('a column is masked from the keyboard, and the scan suggests the rest', async () => {
  await page.keyboard.press('Control+f');
  await page.keyboard.type('custom');
  await page.getByRole('tree').focus();
  for (const key of ['End', 'ArrowRight']) await page.keyboard.press(key);
  await treeItem(/email/).waitFor();
  for (const key of ['End', 'ArrowUp']) await page.keyboard.press(key);
  await page.getByRole('radio', { name: 'Visible' }).press('ArrowRight');
  await page.getByRole('cell', { name: '***' }).first().waitFor();
  expect((await query('SELECT email FROM customers WHERE id = 1')).rows).toEqual([['***']]);
  await expectAccessible(page, 'a column');

  await press(page, 'Scan');
  await dialog().getByText('customers.phone').waitFor();
  await expectAccessible(page, 'Scan');
  await press(dialog(), /^Add \d+ shields?$/);
  await treeItem(/phone.*Masked/).waitFor();
});

test('the rule editor shows what a pattern matches, and the command line’s rules appear', async () => {
  await page.getByRole('tab', { name: 'Rules' }).click();
  await press(page, 'Add rule');
  await dialog().getByLabel('Name').fill('order*');
  await dialog().getByText('Matches 2 objects').waitFor();
  await dialog().getByLabel('delete').check();
  await dialog().getByLabel('update').check();
  await expectAccessible(page, 'rule editor');
  await press(dialog(), 'Save');
  await page.getByRole('row', { name: /main\.order\* select, update, delete/ }).waitFor();

  app.command('rule', 'allow', 'shop', 'table', 'main.<*', 'create,insert,delete');
  await page.getByRole('row', { name: /main\.<\*/ }).waitFor();
  await expectAccessible(page, 'rule table');
});

test('a stray Enter or click does not approve; the default denies', async () => {
  const reply = ask('update-rows', { table: 'orders', values: { status: 'cancelled' } });
  await dialog()
    .getByText(/asks to update/)
    .waitFor();
  await button(dialog(), 'Approve').click({ force: true });
  await dialog().locator('ins').filter({ hasText: 'cancelled' }).first().waitFor();
  await expect.poll(() => dialog().getByRole('checkbox').isEnabled()).toBe(true);
  await expectAccessible(page, 'approval');
  await press(dialog(), 'Later');
  await press(page, '1 request waits');
  await expect.poll(() => dialog().getByRole('checkbox').isEnabled()).toBe(true);
  await page.keyboard.press('Enter');
  expect((await reply).error?.code).toBe('declined');
});

test('a delete is approved from another page, and undone from the log', async () => {
  const lines = 'SELECT * FROM order_lines WHERE order_id <= 2 ORDER BY 1, 2';
  const before = (await query(lines)).rows;
  expect(before?.length).toBeGreaterThan(1);
  await app.open('Help');
  const first = ask('delete-rows', { table: 'orders', where: 'id <= 2' });
  await dialog().getByText('asks to delete 2 rows').waitFor();
  await dialog()
    .getByRole('row', { name: /order_lines deleted/ })
    .waitFor();
  const second = ask('delete-rows', { table: 'orders', where: 'id = 3' });
  await dialog().getByText('1 more request').waitFor();
  await approve();
  expect((await first).affected).toBe(2);

  await dialog().getByText('asks to delete 1 row').waitFor();
  expect(await dialog().getByRole('checkbox').isChecked()).toBe(false);
  await expect.poll(() => dialog().getByRole('checkbox').isEnabled()).toBe(true);
  await press(dialog(), 'Deny');
  expect((await second).error?.code).toBe('declined');
  expect((await query(lines)).rows).toEqual([]);

  await app.open('Logs');
  await logRow(/OK delete-rows/).click();
  await press(page, 'Undo');
  await dialog().getByText('order_lines').waitFor();
  await expectAccessible(page, 'undo');
  await press(dialog(), 'Undo');
  await dialog().waitFor({ state: 'detached' });
  expect((await query(lines)).rows).toEqual(before);

  await press(page, 'Verify chain');
  await dialog().getByText('The chain is intact').waitFor();
  await page.keyboard.press('Escape');
});

test('names and cells that hold HTML stay text', async () => {
  expect(
    (await ask('create-table', { table: markup, columns: [{ name: markup, type: 'text' }] })).error,
  ).toBeUndefined();
  expect((await ask('insert-rows', { table: markup, rows: [{ [markup]: markup }] })).affected).toBe(1);
  await logRow(/OK insert-rows/).click();
  await page.getByText(`main.${markup}`).first().waitFor();

  await app.open('Permissions');
  await press(page, 'Reload the catalogue');
  await treeItem(markup).click();
  await press(page, 'What the client sees');
  await page.getByRole('columnheader', { name: markup }).waitFor();
  await page.getByRole('cell', { name: markup, exact: true }).waitFor();

  const reply = ask('delete-rows', { table: markup });
  await dialog()
    .getByRole('heading', { name: `${markup} asks to delete 1 row` })
    .waitFor();
  await dialog().getByRole('cell', { name: markup }).waitFor();
  expect(await page.locator('img[src="x"]').count()).toBe(0);
  await approve();
  expect((await reply).affected).toBe(1);
});

test('Allow this lifts a deny only when told to, and only as far as needed', async () => {
  await app.open('Logs');
  expect((await query('SELECT job FROM salaries')).error?.code).toBe('denied');
  await logRow(/Denied.*SELECT job/).click();
  await press(page, 'Allow this');
  await dialog()
    .getByRole('row', { name: /main\.salaries select Everybody/ })
    .first()
    .waitFor();
  expect(await button(dialog(), 'Allow').isDisabled()).toBe(true);
  await dialog().getByRole('checkbox').check();
  await press(dialog(), 'Allow');
  await dialog().waitFor({ state: 'detached' });
  expect((await query('SELECT job FROM salaries')).error).toBeUndefined();
  expect(app.command('rule', 'list')).toMatch(/deny.*salaries\s+describe,insert,update,delete,create/);
});

test('a removed connection keeps its tab in the log', async () => {
  await app.open('Connections');
  await page.getByRole('grid').press('Delete');
  await press(dialog(), 'Remove');
  await app.open('Logs');
  await page.getByRole('tab', { name: 'shop deleted' }).click();
  await logRow(/connection remove/).waitFor();
});

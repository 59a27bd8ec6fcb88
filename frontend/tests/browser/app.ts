import axe from 'axe-core';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { chromium, type Locator, type Page } from 'playwright-core';
import { expect, vi } from 'vitest';
import { assets, migrator, program } from './build';
import { startClient } from './client';

export async function freePort(): Promise<number> {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}

function findChromium(): string {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const names = ['chromium', 'chromium-browser', 'google-chrome'];
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!found) throw new Error('the browser tests need chromium on the PATH');
  return found;
}

/** Runs the real program on empty stores, with a browser on its page. */
export async function startApp() {
  const home = mkdtempSync(join(tmpdir(), 'drawbridge-window-'));
  const address = `127.0.0.1:${await freePort()}`;
  const stores = join(home, 'stores');
  // Without a session bus there is no keyring, so the tests never touch the developer's.
  const env = {
    PATH: process.env.PATH,
    HOME: home,
    DMCP_DB_DIR: stores,
    DBUS_SESSION_BUS_ADDRESS: 'disabled:',
  };
  const window = spawn('xvfb-run', ['-a', program], {
    env: { ...env, devserver: address, assetdir: assets, loglevel: 'error', NO_AT_BRIDGE: '1' },
    stdio: 'ignore',
    detached: true,
  });
  const browser = await chromium.launch({ executablePath: findChromium(), args: ['--disable-background-networking'] });
  const page = await browser.newPage({ viewport: { width: 900, height: 600 }, locale: 'en-US' });
  page.setDefaultTimeout(20_000);

  /** What must never happen: an exception in the page, a script from the data, or a request to another host. */
  const faults: string[] = [];
  page.on('pageerror', (error) => error.stack?.includes('/wails/ipc.js') || faults.push(String(error.stack)));
  page.on('dialog', (dialog) => faults.push(`a script opened a dialog: ${dialog.message()}`));
  page.on('request', (request) => new URL(request.url()).host === address || faults.push(request.url()));

  await vi.waitFor(() => fetch(`http://${address}`), { timeout: 40_000, interval: 200 });
  await page.goto(`http://${address}`);

  return {
    page,
    home,
    stores,
    faults,
    command: (...args: string[]) => execFileSync(program, args, { env, encoding: 'utf8', stdio: 'pipe' }),
    migrate: (file: string, script: string) => void execFileSync(migrator, [file, script]),
    client: (name: string, ...args: string[]) => startClient(env, name, args),
    open: (name: string) => page.getByRole('navigation', { name: 'Pages' }).getByRole('button', { name }).click(),
    async stop(): Promise<void> {
      await browser.close();
      if (window.pid && window.exitCode === null) {
        process.kill(-window.pid, 'SIGTERM');
        await once(window, 'exit');
      }
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export type App = Awaited<ReturnType<typeof startApp>>;

export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole('button', { name, exact: true });
export const press = (within: Page | Locator, name: string | RegExp) => button(within, name).first().click();

/** Checks what is on the screen in both themes: no serious finding by axe, and nothing wider than the window. */
export async function expectAccessible(page: Page, what: string): Promise<void> {
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  const findings = await page.evaluate(async () => {
    const { dataset } = document.documentElement;
    const chosen = dataset.theme;
    const found: string[] = [];
    for (const theme of ['light', 'dark']) {
      dataset.theme = theme;
      const scope = [...document.querySelectorAll('[role="dialog"]')].at(-1) ?? document;
      // A theme changes only colours.
      const options = theme === 'dark' ? { runOnly: ['color-contrast'] } : {};
      const { violations } = await (window as unknown as { axe: typeof axe }).axe.run(scope, {
        ...options,
        resultTypes: ['violations'],
      });
      for (const { id, impact, nodes } of violations) {
        if (impact === 'serious' || impact === 'critical')
          found.push(`${theme}: ${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`);
      }
    }
    dataset.theme = chosen;
    for (const bar of document.querySelectorAll('main, header, footer, .bar, [role="dialog"] form')) {
      if (bar.scrollWidth > bar.clientWidth + 1) found.push(`overflows: ${bar.tagName}.${bar.className}`);
    }
    return found;
  });
  expect.soft(findings, what).toEqual([]);
  if (process.env.SCREENSHOTS) await photograph(page, join(process.env.SCREENSHOTS, what.replaceAll(' ', '-')));
}

/** For a person to look at: SCREENSHOTS=folder saves every checked screen, large and dark, and small and light. */
async function photograph(page: Page, path: string): Promise<void> {
  const chosen = await page.locator('html').getAttribute('data-theme');
  const setTheme = (theme: string) => page.evaluate((name) => (document.documentElement.dataset.theme = name), theme);
  for (const [theme, width, height] of [
    ['dark', 1920, 1080],
    ['light', 900, 600],
  ] as const) {
    await setTheme(theme);
    await page.setViewportSize({ width, height });
    await page.waitForTimeout(500);
    await page.screenshot({ path: `${path}-${theme}.png` });
  }
  await setTheme(chosen ?? 'light');
}

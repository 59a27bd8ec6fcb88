import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { build } from 'vite';

export const root = join(import.meta.dirname, '../../..');
export const program = join(root, '.cache/browser/drawbridge');
export const migrator = join(root, '.cache/browser/migrate');
export const assets = join(root, '.cache/browser/assets');

/** Builds the page, and the program in Wails' dev mode, which serves its bindings to a browser too. */
export async function setup(): Promise<void> {
  // Vitest sets NODE_ENV to test, which would give Svelte's development build.
  const mode = process.env.NODE_ENV;
  process.env.NODE_ENV = 'production';
  await build({ root: join(root, 'frontend'), logLevel: 'warn', build: { outDir: assets, emptyOutDir: true } });
  process.env.NODE_ENV = mode;
  execFileSync('go', ['build', '-tags', 'dev,webkit2_41', '-o', program, '.'], { cwd: root, stdio: 'inherit' });
  execFileSync('go', ['build', '-o', migrator, './frontend/tests/browser/migrate'], { cwd: root, stdio: 'inherit' });
}

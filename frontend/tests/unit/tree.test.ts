import { expect, it } from 'vitest';
import { flatten, grow, targetsOf, type Branch } from '../../src/pages/permissions/tree';

const node = (type: string, schema: string, name: string, more = {}) => ({
  ...{ type, schema, name, actions: [], own: false, denied: false, shielded: false, system: false },
  ...more,
});
const roots = grow(
  [
    node('role', '', 'auditors'),
    node('table', 'pg_catalog', 'pg_class', { system: true }),
    node('view', 'public', 'sales'),
    node('table', 'public', 'Orders', { actions: ['describe', 'select'] }),
    node('table', 'public', 'people'),
  ],
  ['table', 'view', 'role'],
);
const lines = (search: string, isOpen: (branch: Branch) => boolean = (branch) => branch.is !== 'object') =>
  flatten(roots, { search, isOpen, columnsOf: () => [{ name: 'id', type: 'integer', treatment: '', shields: [] }] });
const outline = (branches: Branch[]) => branches.map(({ depth, name }) => ' '.repeat(depth) + name);

it('puts schemas first, the system last, and counts what is granted', () => {
  expect(roots.map(({ name, granted, total }) => `${name} ${granted}/${total}`)).toEqual([
    'public 1/3',
    'role 0/1',
    'pg_catalog 0/1',
  ]);
  expect(outline(lines('')).slice(0, 6)).toEqual(['public', ' table', '  Orders', '  people', ' view', '  sales']);
});

it('searches qualified names in any case, and keeps the way to each match', () => {
  expect(outline(lines(' PUBLIC.or'))).toEqual(['public', ' table', '  Orders']);
  expect(lines('nothing')).toEqual([]);
});

it('shows the columns of an open table', () => {
  expect(outline(lines('orders', () => true))).toEqual(['public', ' table', '  Orders', '   id']);
});

it('grants an object by its name, a folder by its type, and a column not at all', () => {
  const [, folder, table, column] = lines('orders', () => true) as [Branch, Branch, Branch, Branch];
  expect(targetsOf([folder, table, column])).toEqual([
    { type: 'table', schema: 'public', name: '' },
    { type: 'table', schema: 'public', name: 'Orders' },
  ]);
});

import { expect, it } from 'vitest';
import { flatten, grow, targetsOf, type Branch } from '../../src/pages/permissions/tree';

const locked = {
  actions: [],
  own: false,
  denied: false,
  shielded: false,
  system: false,
  held: false,
  needsTrust: false,
};
const roots = grow(
  {
    folders: [
      { type: 'role', schema: '', names: ['auditors'], states: [0] },
      { type: 'table', schema: 'pg_catalog', names: ['pg_class'], states: [1] },
      { type: 'view', schema: 'public', names: ['sales'], states: [0] },
      { type: 'table', schema: 'public', names: ['Orders', 'people'], states: [2, 0] },
    ],
    states: [locked, { ...locked, system: true }, { ...locked, actions: ['describe', 'select'] }],
  },
  ['table', 'view', 'role'],
);
const lines = (search: string, isOpen: (branch: Branch) => boolean = (branch) => branch.is !== 'object') =>
  flatten(roots, {
    search,
    isOpen,
    columnsOf: () => [{ name: 'id', type: 'integer', treatment: '', inherited: false, held: false }],
  });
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

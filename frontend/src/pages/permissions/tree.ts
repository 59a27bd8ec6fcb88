import type { main } from '../../wailsjs/go/models';

/** A line of the tree: a schema, a folder of one type, an object, or a column of one. */
export type Branch = { key: string; name: string; depth: number; parent?: Branch } & (
  | { is: 'schema'; children: Branch[]; total: number; granted: number; system: boolean }
  | { is: 'folder'; children: Branch[]; total: number; granted: number; schema: string; type: string }
  | { is: 'object'; node: main.TreeNode; searchable: string }
  | { is: 'column'; node: main.TreeNode; dataType: string }
);
export type Group = Extract<Branch, { children: Branch[] }>;

export const hasColumns = (node: main.TreeNode) => node.type === 'table' || node.type === 'view';
export const canOpen = (branch: Branch) => 'children' in branch || (branch.is === 'object' && hasColumns(branch.node));
export const qualified = ({ schema, name }: { schema: string; name: string }) => (schema ? `${schema}.${name}` : name);

// No name holds a NUL.
const keyOf = (...parts: string[]) => parts.join('\0');

/** Arranges the catalogue: ordinary schemas, then what has no schema, then the system's own. */
export function grow(nodes: main.TreeNode[], typeOrder: string[]): Group[] {
  const roots: Group[] = [];
  const groups = new Map<string, Group>();
  const place = (group: Group, parent?: Group) => {
    groups.set(group.key, group);
    (parent?.children ?? roots).push(group);
    return group;
  };
  const empty = () => ({ children: [], total: 0, granted: 0 });

  for (const node of nodes) {
    const { schema, type, name, system } = node;
    const parent = schema
      ? (groups.get(schema) ?? place({ is: 'schema', key: schema, name: schema, depth: 0, system: true, ...empty() }))
      : undefined;
    const depth = parent ? 1 : 0;
    const key = keyOf(schema, type);
    const folder =
      groups.get(key) ?? place({ is: 'folder', key, name: type, depth, parent, schema, type, ...empty() }, parent);
    const searchable = qualified(node).toLowerCase();
    folder.children.push({
      is: 'object',
      key: keyOf(key, name),
      name,
      depth: depth + 1,
      parent: folder,
      node,
      searchable,
    });
    for (const group of parent ? [parent, folder] : [folder]) {
      group.total++;
      if (node.actions.length > 0) group.granted++;
    }
    if (parent?.is === 'schema' && !system) parent.system = false;
  }

  const rank = (branch: Branch) => {
    if (branch.is === 'schema') return branch.system ? typeOrder.length : -1;
    return typeOrder.indexOf(branch.name);
  };
  const byRank = (a: Branch, b: Branch) => rank(a) - rank(b);
  for (const root of roots) if (root.is === 'schema') root.children.sort(byRank);
  return roots.sort(byRank);
}

interface View {
  search: string;
  isOpen: (branch: Branch) => boolean;
  columnsOf: (branch: Branch) => main.Column[];
}

/** Lists the lines to show. A search leaves out the groups that hold no match. */
export function flatten(roots: Branch[], { search, isOpen, columnsOf }: View): Branch[] {
  const wanted = search.trim().toLowerCase();
  const matches = (branch: Branch): boolean =>
    branch.is === 'object' ? branch.searchable.includes(wanted) : 'children' in branch && branch.children.some(matches);
  const lines: Branch[] = [];
  const add = (branch: Branch) => {
    if (wanted && !matches(branch)) return;
    lines.push(branch);
    if (!isOpen(branch)) return;
    if ('children' in branch) return branch.children.forEach(add);
    for (const { name, type } of columnsOf(branch)) {
      const { key, depth, node } = branch;
      lines.push({ is: 'column', key: keyOf(key, name), name, depth: depth + 1, parent: branch, node, dataType: type });
    }
  };
  roots.forEach(add);
  return lines;
}

/** What a grant on these lines applies to. An empty name stands for every object of the type, later ones too. */
export function targetsOf(branches: Branch[]): main.Target[] {
  return branches.flatMap((branch): main.Target[] => {
    if (branch.is === 'column') return [];
    if (branch.is === 'object') return [{ type: branch.node.type, schema: branch.node.schema, name: branch.name }];
    if (branch.is === 'folder') return [{ type: branch.type, schema: branch.schema, name: '' }];
    return ['table', 'view', 'function', 'procedure'].map((type) => ({ type, schema: branch.name, name: '' }));
  });
}

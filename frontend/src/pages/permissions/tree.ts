import type { api } from '../../lib/api';

export type TreeNode = api.Target & api.NodeState;

/** A line of the tree: a schema, a folder of one type, an object, or a column of one. */
export type Branch = { key: string; name: string; depth: number; parent?: Branch } & (
  | { is: 'schema'; children: Branch[]; total: number; granted: number; system: boolean }
  | { is: 'folder'; children: Branch[]; total: number; granted: number; schema: string; type: string }
  | { is: 'object'; node: TreeNode }
  | { is: 'column'; node: TreeNode; dataType: string }
);
type Group = Extract<Branch, { children: Branch[] }>;
type Schema = Extract<Branch, { is: 'schema' }>;

export const hasColumns = (node: TreeNode) => node.type === 'table' || node.type === 'view';
export const canOpen = (branch: Branch) => 'children' in branch || (branch.is === 'object' && hasColumns(branch.node));
export const qualified = ({ schema, name }: { schema: string; name: string }) => (schema ? `${schema}.${name}` : name);

// No name holds a NUL.
const keyOf = (parent: string, name: string) => `${parent}\0${name}`;

/** Arranges the catalogue: ordinary schemas, then what has no schema, then the system's own. */
export function grow({ folders, states }: api.Catalogue, typeOrder: string[]): Group[] {
  const roots: Group[] = [];
  const schemas = new Map<string, Schema>();
  const empty = () => ({ children: [], total: 0, granted: 0 });
  const addSchema = (name: string) => {
    const schema: Schema = { is: 'schema', key: name, name, depth: 0, system: true, ...empty() };
    schemas.set(name, schema);
    roots.push(schema);
    return schema;
  };

  for (const { schema, type, names, states: numbers } of folders) {
    const parent = schema ? (schemas.get(schema) ?? addSchema(schema)) : undefined;
    const [key, depth] = [keyOf(schema, type), parent ? 1 : 0];
    const folder: Group = { is: 'folder', key, name: type, depth, parent, schema, type, ...empty() };
    (parent?.children ?? roots).push(folder);
    folder.total = names.length;
    folder.children = names.map((name, at) => {
      // Spreading the state would take several times as long.
      const { actions, denied, own, shielded, system, held, needsTrust } = states[
        numbers[at] as number
      ] as api.NodeState;
      const node = { type, schema, name, actions, denied, own, shielded, system, held, needsTrust };
      if (actions.length > 0) folder.granted++;
      if (parent && !system) parent.system = false;
      return { is: 'object', key: keyOf(key, name), name, depth: depth + 1, parent: folder, node };
    });
    if (parent) {
      parent.total += folder.total;
      parent.granted += folder.granted;
    }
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
  columnsOf: (branch: Branch) => api.Column[];
}

/** Lists the lines to show. A search leaves out the groups that hold no match. */
export function flatten(roots: Branch[], { search, isOpen, columnsOf }: View): Branch[] {
  const wanted = search.trim().toLowerCase();
  const matches = (branch: Branch): boolean =>
    branch.is === 'object'
      ? qualified(branch.node).toLowerCase().includes(wanted)
      : 'children' in branch && branch.children.some(matches);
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
export function targetsOf(branches: Branch[]): api.Target[] {
  return branches.flatMap((branch): api.Target[] => {
    if (branch.is === 'column') return [];
    if (branch.is === 'object') return [{ type: branch.node.type, schema: branch.node.schema, name: branch.name }];
    if (branch.is === 'folder') return [{ type: branch.type, schema: branch.schema, name: '' }];
    return ['table', 'view', 'function', 'procedure'].map((type) => ({ type, schema: branch.name, name: '' }));
  });
}

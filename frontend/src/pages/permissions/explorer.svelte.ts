/* eslint-disable svelte/prefer-svelte-reactivity -- the selection and the open lines are replaced whole, never changed */
import { SvelteMap } from 'svelte/reactivity';
import { Grant, Inspect, Review, Tree, type api } from '../../lib/api';
import { watched, type Task } from '../../lib/task.svelte';
import { withStores, workspace } from '../../lib/workspace.svelte';
import { saved } from './saving';
import { canOpen, flatten, grow, type Branch, type TreeNode } from './tree';

/** Lets the page open at once on what it showed last, while the catalogue is read again. */
let lastSeen: { id: string; catalogue: api.Catalogue } | undefined;

/** One connection's catalogue as one role sees it, with what is open and what is selected. */
export class Explorer {
  role = $state('');
  search = $state('');
  /** Rows are read only on request: each read goes to the database and on the record. */
  previewing = $state(false);
  activeKey = $state('');
  selectedKeys = $state.raw<ReadonlySet<string>>(new Set());
  readonly catalogue: Task<api.Catalogue>;
  readonly review: Task<api.Review>;

  #toggled = $state.raw<ReadonlyMap<string, boolean>>(new Map());
  readonly #inspections = new SvelteMap<string, api.Inspection>();
  /** The catalogue under which each object was last asked about. An older answer stays in view until the new one. */
  #asked: Record<string, unknown> = {};
  #anchor = '';

  readonly roots = $derived.by(() =>
    grow(
      this.catalogue.value ?? { folders: [], states: [] },
      workspace.kinds.map((kind) => kind.type),
    ),
  );
  readonly #fewSchemas = $derived(this.roots.filter((root) => root.is === 'schema' && !root.system).length <= 3);
  readonly lines = $derived(
    flatten(this.roots, {
      search: this.search,
      isOpen: (branch) => this.isOpen(branch),
      columnsOf: (branch) => this.inspection(branch)?.columns ?? [],
    }),
  );
  readonly selected = $derived(
    this.selectedKeys.size ? this.lines.filter((line) => this.selectedKeys.has(line.key)) : [],
  );

  constructor(
    private readonly id: string,
    private readonly name: () => string,
  ) {
    this.catalogue = watched(() => withStores(() => this.#load()));
    this.review = watched(() => withStores(() => Review(this.connection)));
    if (lastSeen?.id === id) this.catalogue.value = lastSeen.catalogue;
  }

  get connection(): string {
    return this.name();
  }

  reload(): void {
    void this.catalogue.run(() => this.#load());
    void this.review.run(() => Review(this.connection));
  }

  async #load(): Promise<api.Catalogue> {
    const { id, role } = this;
    const catalogue = await Tree(this.connection, role);
    if (!role) lastSeen = { id, catalogue };
    return catalogue;
  }

  isOpen(branch: Branch): boolean {
    const chosen = this.#toggled.get(this.#toggleKey(branch));
    if (chosen !== undefined || !('children' in branch)) return chosen ?? false;
    if (this.search) return true;
    if (branch.is === 'folder') return branch.type === 'table' || branch.type === 'view';
    return !branch.system && this.#fewSchemas;
  }

  setOpen(branch: Branch, open: boolean): void {
    if (canOpen(branch)) this.#toggled = new Map(this.#toggled).set(this.#toggleKey(branch), open);
  }

  // A search opens every group, whatever was closed before it.
  #toggleKey(branch: Branch): string {
    return 'children' in branch && this.search ? `${this.search}\0\0${branch.key}` : branch.key;
  }

  select(branch: Branch, how: 'only' | 'range' | 'toggle' = 'only'): void {
    let keys = [branch.key];
    if (how === 'range') {
      const ends = [this.#anchor, branch.key].map((key) => this.lines.findIndex((line) => line.key === key));
      // A range that starts on an object takes objects only: passing a folder must not grant all of it.
      const range = this.lines.slice(Math.min(...ends), Math.max(...ends) + 1);
      if (!ends.includes(-1))
        keys = range.filter((line) => line.is === this.lines[ends[0] ?? 0]?.is).map((line) => line.key);
    } else {
      this.#anchor = branch.key;
      const others = [...this.selectedKeys].filter((key) => key !== branch.key);
      if (how === 'toggle') keys = this.selectedKeys.has(branch.key) ? others : [...others, branch.key];
    }
    this.activeKey = branch.key;
    if (branch.is === 'column') this.previewing = true;
    this.selectedKeys = new Set(keys);
  }

  inspection(branch: Branch): api.Inspection | undefined {
    return this.#inspections.get(branch.is === 'column' ? (branch.parent?.key ?? '') : branch.key);
  }

  /** Asks for an object's columns and for what blocks it, unless that is known under the present rules. */
  async inspect(branch: Branch): Promise<void> {
    if (branch.is === 'column' && branch.parent) return this.inspect(branch.parent);
    const catalogue = this.catalogue.value;
    if (branch.is !== 'object' || this.#asked[branch.key] === catalogue) return;
    this.#asked[branch.key] = catalogue;
    const { type, schema, name } = branch.node;
    const inspection = await Inspect(this.connection, this.role, { type, schema, name });
    if (this.#asked[branch.key] === catalogue) this.#inspections.set(branch.key, inspection);
  }

  /** Allows or denies, for the chosen role. `actions` gives the actions for each type. */
  async grant(effect: 'allow' | 'deny' | '', targets: api.Target[], actions: Record<string, string[]>): Promise<void> {
    await saved(Grant({ connection: this.connection, role: this.role, effect, targets, actions }));
  }

  /** Says where a new shield on the table belongs. */
  placeOf(table: TreeNode) {
    return { id: 0, connection: this.connection, role: this.role, schema: table.schema, table: table.name };
  }
}

export const readOnly = { table: ['select'], view: ['select'] };

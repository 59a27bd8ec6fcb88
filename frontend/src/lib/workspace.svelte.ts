import { Overview, EventsOn, type api } from './api';
import { navigation } from './navigation.svelte';
import { Task } from './task.svelte';

/** What every page needs of the stores. It follows changes, whichever process makes them. */
class Workspace {
  readonly overview = new Task<api.Overview>();
  /** These grow with each change. Reading one in an effect makes the effect follow it. */
  readonly storeChanges = $derived(this.overview.value?.revision);
  logChanges = $state(0);

  readonly connections = $derived(this.overview.value?.connections ?? []);
  readonly roles = $derived(this.overview.value?.roles ?? []);
  readonly kinds = $derived(this.overview.value?.kinds ?? []);
  readonly engines = $derived(this.overview.value?.engines ?? []);
  readonly held = $derived(this.connections.reduce((sum, { held }) => sum + held, 0));
  readonly sample = $derived(this.overview.value?.sample ?? false);
  readonly current = $derived(this.find(navigation.connection) ?? this.connections[0]);

  follow(): Promise<void> {
    EventsOn('store', () => void this.refresh());
    EventsOn('log', () => this.logChanges++);
    return this.refresh();
  }

  async refresh(): Promise<void> {
    await this.overview.run(Overview);
  }

  /** Describes an engine. One that this version does not know has only its name. */
  engine(name: string): api.Engine {
    const unknown = { name, title: name, scheme: name, port: 0, fields: [], signIns: [] };
    return this.engines.find((engine) => engine.name === name) ?? unknown;
  }

  /** Says whether no rule or shield names the role. */
  isUnknownRole(role: string): boolean {
    return !this.roles.includes(role) || !!this.overview.value?.unknownRoles.includes(role);
  }

  find(name: string): api.ConnectionEntry | undefined {
    return this.connections.find((entry) => entry.connection.name === name);
  }
}

export const workspace = new Workspace();

/** Runs `load` in such a way that the effect around it runs again after each change to the stores. */
export function withStores<T>(load: () => T): T {
  void workspace.storeChanges;
  return load();
}

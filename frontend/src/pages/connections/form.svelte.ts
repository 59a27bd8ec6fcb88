import type { api, storage } from '../../lib/api';
import { workspace } from '../../lib/workspace.svelte';

export type Source = 'none' | 'stored' | 'env' | 'command' | 'integrated';

export function sourceOf(auth: storage.Auth): Source {
  return (['stored', 'env', 'command', 'integrated'] as const).find((source) => auth[source]) ?? 'none';
}

/** Where one password comes from, as it is being edited. */
export class Credential {
  source = $state<Source>('stored');
  /** Only ever what was typed here. Left empty, a stored password stays as it is. */
  password = $state('');
  env = $state('');
  command = $state('');
  readonly stored: string | undefined;

  constructor(auth?: storage.Auth) {
    this.stored = auth?.stored;
    if (auth) this.source = sourceOf(auth);
    this.env = auth?.env ?? '';
    this.command = auth?.command ?? '';
  }

  get auth(): storage.Auth {
    const { stored, env, command } = this;
    return { none: {}, stored: { stored }, env: { env }, command: { command }, integrated: { integrated: true } }[
      this.source
    ];
  }

  get typed(): string {
    return this.source === 'stored' ? this.password : '';
  }
}

function blank(): storage.Connection {
  const engine = workspace.engines[0]?.name ?? '';
  return { id: '', name: '', revision: 0, engine, auth: {}, tls: {}, limits: {} };
}

const formatOptions = (options: Record<string, string> = {}) =>
  Object.entries(options)
    .map(([key, value]) => `${key}=${value}`)
    .join('\n');

function parseOptions(text: string): Record<string, string> {
  const lines = text.split('\n').filter((line) => line.trim());
  const pairs = lines.map((line) => line.split('='));
  return Object.fromEntries(pairs.map(([key = '', ...value]) => [key.trim(), value.join('=').trim()]));
}

/** A connection while it is being edited. */
export class ConnectionForm {
  connection: storage.Connection;
  ssh: storage.SSH;
  tunnelled: boolean;
  jumps: string;
  /** One KEY=VALUE on each line. */
  options: string;
  readonly credential: Credential;
  readonly sshCredential: Credential;

  constructor(readonly saved?: storage.Connection) {
    const connection = structuredClone(saved ?? blank());
    this.connection = $state(connection);
    this.ssh = $state(connection.ssh ?? { target: '', auth: {} });
    this.tunnelled = $state(!!connection.ssh);
    this.jumps = $state(connection.ssh?.jumps?.join(', ') ?? '');
    this.options = $state(formatOptions(connection.options));
    this.credential = new Credential(saved?.auth);
    this.sshCredential = new Credential(connection.ssh?.auth ?? {});
  }

  get engine(): api.Engine {
    return workspace.engine(this.connection.engine);
  }

  has(field: string): boolean {
    return this.engine.fields.includes(field);
  }

  /** Takes what a pasted URL says, and keeps what it does not speak of. */
  adopt({ connection, password }: api.ParsedURL): void {
    const { engine, host, port, instance, database, user, options, tls } = connection;
    Object.assign(this.connection, { engine, host, port, instance, database, user, tls });
    this.options = formatOptions(options);
    this.credential.source = connection.auth.integrated ? 'integrated' : 'stored';
    this.credential.password = password;
  }

  /** The name that the connection gets if none is typed. */
  get suggestedName(): string {
    const { database = '', host = '' } = this.connection;
    const stem = (this.has('file') ? database.replace(/^.*[\\/]|\.\w+$/g, '') : database) || host;
    return stem.replace(/[^\p{L}\p{N}_.-]+/gu, '-');
  }

  draft(): api.ConnectionDraft {
    const connection = $state.snapshot(this.connection);
    connection.name = connection.name.trim() || this.suggestedName;
    const jumps = this.jumps.split(/[\s,]+/).filter(Boolean);
    connection.options = parseOptions(this.options);
    connection.auth = this.credential.auth;
    connection.ssh = this.tunnelled
      ? { ...$state.snapshot(this.ssh), jumps, auth: this.sshCredential.auth }
      : undefined;
    return { connection, password: this.credential.typed, sshPassword: this.sshCredential.typed };
  }
}

export namespace admin {
	
	export interface Suggestion {
	    shield: policy.Shield;
	    kind: string;
	    by_name: boolean;
	    matched: number;
	    sampled: number;
	}
	export interface ScanResult {
	    suggestions: Suggestion[];
	    tables: number;
	    unread: string[];
	}
	
	export interface UndoTable {
	    table: string;
	    restored: number;
	    reverted: number;
	    removed: number;
	}

}

export namespace approval {
	
	export interface Cascade {
	    table: string;
	    effect: string;
	    rows: number;
	}

}

export namespace clientconfig {
	
	export interface Client {
	    id: string;
	    name: string;
	}

}

export namespace console {
	
	export interface Target {
	    type: string;
	    schema: string;
	    name: string;
	}
	export interface AccessChange {
	    connection: string;
	    target: Target;
	    pattern: boolean;
	    parent: string;
	    callers: string[];
	    everybody: boolean;
	    gains: string[];
	    loses: string[];
	}
	export interface Sentence {
	    id: string;
	    args: (string | number)[];
	    english: string;
	}
	export interface Approval {
	    id: string;
	    expires: string;
	    client: string;
	    identity: string;
	    connection: string;
	    colour: string;
	    tag: string;
	    tool: string;
	    sql: string;
	    parameters?: Record<string, string>;
	    rows: number;
	    columns: string[];
	    before: (string | null)[][];
	    after: (string | null)[][];
	    cascades: approval.Cascade[];
	    reasons: Sentence[];
	    noUndo: Sentence[];
	}
	export interface AttachedClient {
	    name: string;
	    identity: string;
	    role: string;
	    since: string;
	    calls: number;
	}
	export interface Engine {
	    name: string;
	    title: string;
	    scheme: string;
	    port: number;
	    fields: string[];
	    signIns: string[];
	}
	export interface BuildInfo {
	    version: string;
	    platform: string;
	    engines: Engine[];
	}
	export interface NodeState {
	    actions: string[];
	    denied: boolean;
	    own: boolean;
	    shielded: boolean;
	    system: boolean;
	    held: boolean;
	    needsTrust: boolean;
	}
	export interface Folder {
	    type: string;
	    schema: string;
	    names: string[];
	    states: number[];
	}
	export interface Catalogue {
	    folders: Folder[];
	    states: NodeState[];
	}
	export interface ChainVerdict {
	    records: number;
	    head: string;
	}
	export interface Problem {
	    code: string;
	    message: Sentence;
	    hint?: Sentence;
	    cause: string;
	    locked: boolean;
	}
	export interface Reached {
	    target: Target;
	    actions: string[];
	    allowed: boolean;
	    rule: string;
	    via: string;
	    problem: string;
	    shields?: string[];
	}
	export interface CheckVerdict {
	    objects: Reached[];
	    refusal?: Problem;
	}
	export interface ClientOptions {
	    roles: string[];
	    lean: boolean;
	}
	export interface ClientSetup {
	    file: string;
	    snippet: string;
	    needs: string[];
	}
	export interface Column {
	    name: string;
	    type: string;
	    treatment: string;
	    own?: policy.Shield;
	    inherited: boolean;
	    held: boolean;
	}
	export interface ConnectionDraft {
	    connection: storage.Connection;
	    password: string;
	    sshPassword: string;
	}
	export interface ConnectionEntry {
	    connection: storage.Connection;
	    address: string;
	    rules: number;
	    held: number;
	}
	export interface Decision {
	    action: string;
	    allowed: boolean;
	    rule: string;
	    own: boolean;
	}
	export interface Discovered {
	    name: string;
	    engine: string;
	    url: string;
	    addedAs: string;
	}
	
	
	export interface Grant {
	    connection: string;
	    role: string;
	    effect: string;
	    targets: Target[];
	    actions: Record<string, Array<string>>;
	}
	export interface HeldObject {
	    name: string;
	    why: Sentence;
	    source: string;
	}
	export interface Imported {
	    name: string;
	    engine: string;
	    address: string;
	    status: string;
	    problem?: Problem;
	    notes: Sentence[];
	}
	export interface Inspection {
	    decisions: Decision[];
	    columns: Column[];
	    filters: policy.Shield[];
	    blockers: Reached[];
	    grantable: boolean;
	    problem?: Problem;
	}
	export interface KindActions {
	    type: string;
	    inSchema: boolean;
	    actions: string[];
	}
	export interface LogBucket {
	    start: string;
	    outcomes: Record<string, number>;
	}
	export interface LogRecord {
	    id: number;
	    time: string;
	    client: string;
	    identity: string;
	    role: string;
	    connection: string;
	    tool: string;
	    sql: string;
	    objects: Reached[];
	    outcome: string;
	    rows: number;
	    duration: number;
	    detail: string;
	    undo: number;
	    follows: number;
	    followed: boolean;
	}
	export interface LogPage {
	    records: LogRecord[];
	    more: boolean;
	    head: number;
	}
	export interface LogQuery {
	    connection: string;
	    outcome: string;
	    tool: string;
	    text: string;
	    hours: number;
	}
	
	export interface Matching {
	    count: number;
	    first: string[];
	}
	
	export interface Overview {
	    revision: number;
	    connections: ConnectionEntry[];
	    roles: string[];
	    unknownRoles: string[];
	    kinds: KindActions[];
	    engines: Engine[];
	    defaultLimits: storage.Limits;
	    paths: storage.Paths;
	    sample: boolean;
	}
	export interface ParsedURL {
	    connection: storage.Connection;
	    password: string;
	    notes: Sentence[];
	}
	export interface Preview {
	    columns: string[];
	    rows: (string | null)[][];
	    masked: string[];
	}
	
	export interface Rule {
	    id: number;
	    connection: string;
	    role: string;
	    effect: string;
	    type: string;
	    schema: string;
	    name: string;
	    actions: string[];
	    label: string;
	}
	export interface Proposal {
	    role: string;
	    callerRoles: string[];
	    passesDeny: boolean;
	    saved: Rule[];
	    replaced: Rule[];
	    access: AccessChange[];
	    newRoles: string[];
	    obstacles: Reached[];
	    digest: string;
	}
	
	export interface Unmatched {
	    id: number;
	    effect: string;
	    name: string;
	    role: string;
	    movable: boolean;
	}
	export interface Review {
	    held: HeldObject[];
	    unmatched: Unmatched[];
	}
	
	export interface RuleChanges {
	    rules: Rule[];
	    shields: policy.Shield[];
	    remove: number[];
	}
	export interface RuleList {
	    rules: Rule[];
	    shields: policy.Shield[];
	}
	
	export interface ServerStatus {
	    url: string;
	    clients: AttachedClient[];
	}
	
	export interface TestReport {
	    passed: string[];
	    failedAt: string;
	    problem?: Problem;
	    server: string;
	    missingGrants: string[];
	}
	export interface Token {
	    name: string;
	    roles: string[];
	    expires: string | undefined;
	    expired: boolean;
	}
	export interface TokenDraft {
	    name: string;
	    roles: string[];
	    days: number;
	    maxRows: number;
	}
	
	export interface Write {
	    id: number;
	    time: string;
	    identity: string;
	    sql: string;
	    rows: number;
	    state: string;
	    reason: string;
	}

}

export namespace desktop {
	
	export interface Preferences {
	    theme: string;
	    language: string;
	    page: string;
	    listen: string;
	    guideDone: boolean;
	}

}

export namespace policy {
	
	export interface Shield {
	    id: number;
	    connection: string;
	    role?: string;
	    treatment: string;
	    schema: string;
	    table: string;
	    column?: string;
	    style?: string;
	    predicate?: string;
	    held?: boolean;
	}

}

export namespace secret {
	
	export interface VaultState {
	    path: string;
	    exists: boolean;
	    unlocked: boolean;
	}

}

export namespace storage {
	
	export interface Auth {
	    stored?: string;
	    env?: string;
	    command?: string;
	    integrated?: boolean;
	}
	export interface Limits {
	    max_rows?: number;
	    max_bytes?: number;
	    timeout_seconds?: number;
	    approval_threshold?: number;
	}
	export interface SSH {
	    target: string;
	    jumps?: string[];
	    key_file?: string;
	    known_hosts?: string;
	    auth: Auth;
	}
	export interface TLS {
	    mode?: string;
	    ca_file?: string;
	    cert_file?: string;
	    key_file?: string;
	}
	export interface Connection {
	    id: string;
	    name: string;
	    revision: number;
	    engine: string;
	    host?: string;
	    port?: number;
	    instance?: string;
	    database?: string;
	    user?: string;
	    options?: Record<string, string>;
	    auth: Auth;
	    tls: TLS;
	    ssh?: SSH;
	    description?: string;
	    colour?: string;
	    tag?: string;
	    limits: Limits;
	    no_undo?: boolean;
	    client_approval?: boolean;
	    hold_new_objects?: boolean;
	    hash_sql?: boolean;
	    scrub_text?: boolean;
	}
	
	export interface Paths {
	    connections: string;
	    permissions: string;
	    audit: string;
	}
	

}


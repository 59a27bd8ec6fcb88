import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { program } from './build';

export interface Reply {
  rows?: unknown[][];
  affected?: number;
  error?: { code: string; message: string };
}

/** Starts `drawbridge --cli`, and talks to it as an MCP client does. */
export async function startClient(env: NodeJS.ProcessEnv, name: string, args: string[] = []) {
  const server = spawn(program, ['--cli', ...args], { env, stdio: ['pipe', 'pipe', 'inherit'] });
  const waiting = new Map<number, (result: { content: [{ text: string }] }) => void>();
  createInterface(server.stdout).on('line', (line) => {
    const { id, result } = JSON.parse(line);
    waiting.get(id)?.(result);
  });
  const send = (message: object) => server.stdin.write(JSON.stringify({ jsonrpc: '2.0', ...message }) + '\n');
  const request = (method: string, params: object) =>
    new Promise<{ content: [{ text: string }] }>((resolve) => {
      const id = waiting.size + 1;
      waiting.set(id, resolve);
      send({ id, method, params });
    });

  await request('initialize', { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name, version: '1' } });
  send({ method: 'notifications/initialized' });
  return {
    async call(tool: string, args: object): Promise<Reply> {
      return JSON.parse((await request('tools/call', { name: tool, arguments: args })).content[0].text);
    },
    async close(): Promise<void> {
      server.stdin.end();
      if (server.exitCode === null) await once(server, 'exit');
    },
  };
}

export type Client = Awaited<ReturnType<typeof startClient>>;

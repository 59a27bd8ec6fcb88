import { parse } from 'svelte/compiler';
import { expect, it } from 'vitest';
import english from '../../src/locales/en-US.json';

const sources = import.meta.glob<string>(['../../src/**/*.{svelte,ts}', '!../../src/wailsjs/**'], {
  eager: true,
  query: '?raw',
  import: 'default',
});
const components = Object.entries(sources).filter(([path]) => path.endsWith('.svelte'));

/** Attributes and properties whose value a person reads or hears. */
const spoken = /^(alt|aria-label|headline|hint|label|placeholder|text|title)$/;
const hasWords = (text: unknown) => typeof text === 'string' && /\p{L}{2}/u.test(text);

interface Node {
  type?: string;
  name?: string;
  [field: string]: unknown;
}

/** The strings that an expression can yield as they are. */
function yielded(node: Node): unknown[] {
  const of = (...fields: string[]) => fields.flatMap((field) => [node[field] as Node].flat().flatMap(yielded));
  switch (node.type) {
    case 'Text':
      return [node.data];
    case 'Literal':
      return [node.value];
    case 'TemplateElement':
      return [(node.value as { raw: string }).raw];
    case 'ExpressionTag':
      return of('expression');
    case 'TemplateLiteral':
      return of('quasis', 'expressions');
    case 'ConditionalExpression':
      return of('consequent', 'alternate');
    case 'LogicalExpression':
      return of('left', 'right');
    default:
      return [];
  }
}

function hardCoded(source: string): unknown[] {
  const found: unknown[] = [];
  const visit = (node: Node) => {
    if (node.type === 'Fragment') found.push(...(node.nodes as Node[]).flatMap(yielded));
    const name = node.type === 'Property' ? (node.key as Node).name : node.type === 'Attribute' && node.name;
    if (name && spoken.test(name)) found.push(...[node.value as Node].flat().flatMap(yielded));
    for (const child of Object.values(node)) if (child && typeof child === 'object') visit(child as Node);
  };
  const { fragment, instance } = parse(source, { modern: true });
  visit({ fragment, instance });
  return found.filter(hasWords);
}

it('finds text wherever it is hard-coded', () => {
  const source = `<script>const menu = [{ label: 'Open' }];</script>
    <p title="Tip" class="fine">Hello {on ? 'Yes' : t('common.no')}</p><Button label={\`Save \${name}\`} />`;
  expect(hardCoded(source).sort()).toEqual(['Hello ', 'Open', 'Save ', 'Tip', 'Yes']);
});

it('has no text hard-coded in a component, but for the legal texts', () => {
  expect(components.length).toBeGreaterThan(50);
  for (const [path, source] of components.filter(([path]) => !path.includes('/legal/'))) {
    expect.soft(hardCoded(source), path).toEqual([]);
  }
});

it('never puts a string into the page as HTML', () => {
  expect(Object.keys(sources).filter((path) => /\{@html|innerHTML/.test(sources[path] ?? ''))).toEqual([]);
});

it('has no message that nothing uses', () => {
  const code = Object.values(sources).join('\n');
  // A key may be built from a prefix: `page.${page}` or term('kind', type).
  const prefixes = [...code.matchAll(/`((?:go:|\w+\.)[\w.]*)\$\{|term\(\s*'(\w+)'/g)].map(
    ([, built, group]) => built ?? `${group}.`,
  );
  const isUsed = (key: string) => code.includes(`'${key}'`) || prefixes.some((prefix) => key.startsWith(prefix));
  expect(Object.keys(english).filter((key) => !isUsed(key))).toEqual([]);
});

import { type AnyNode, type Identifier, type Program, parse } from 'acorn';
import { build } from 'esbuild';
import { analyze } from 'eslint-scope';

/** Each place where a variable is declared or given a value, and each place where it is used. */
export interface Variable {
  readonly bindings: Identifier[];
  readonly uses: Identifier[];
}

interface Syntax {
  readonly program: Program;
  /** Every node but the program, with its parent. */
  readonly parents: ReadonlyMap<AnyNode, AnyNode>;
}

export interface Module extends Syntax {
  readonly file: string;
  /** By each identifier that stands for it. A global has none. */
  readonly variables: ReadonlyMap<AnyNode, Variable>;
}

async function javaScriptOf(file: string): Promise<string> {
  // A build, since a transform would not see tsconfig.json.
  const { outputFiles } = await build({ entryPoints: [file], target: 'node20', write: false, logLevel: 'silent' });
  return outputFiles[0]?.text ?? '';
}

export function parseCode(code: string): Syntax {
  const as = (sourceType: 'module' | 'script') =>
    parse(code, {
      ecmaVersion: 'latest',
      sourceType,
      ranges: true,
      allowReturnOutsideFunction: true,
    });
  let program: Program;
  try {
    program = as('module');
  } catch {
    program = as('script');
  }
  const parents = new Map<AnyNode, AnyNode>(childrenOf(program).map((child) => [child, program]));
  for (const node of parents.keys()) for (const child of childrenOf(node)) parents.set(child, node);
  return { program, parents };
}

export function childrenOf(node: AnyNode): AnyNode[] {
  const children: AnyNode[] = [];
  for (const value of Object.values(node)) {
    if (typeof value?.type === 'string') children.push(value);
    else if (Array.isArray(value)) for (const item of value) if (item?.type) children.push(item);
  }
  return children;
}

/** Parses JavaScript or TypeScript, or throws. With its `code`, which must be JavaScript, offsets are into that. */
export async function parseModule(file: string, code?: string): Promise<Module> {
  const syntax = parseCode(code ?? (await javaScriptOf(file)));
  const { scopes } = analyze(syntax.program as never, {
    ecmaVersion: 2022,
    sourceType: 'module',
    fallback: 'iteration',
  });
  const variables = new Map<AnyNode, Variable>();
  for (const { identifiers, references } of scopes.flatMap((scope) => scope.variables)) {
    const where = (isWrite: boolean) =>
      references.filter((each) => each.isWrite() === isWrite).map(({ identifier }) => identifier);
    const variable = { bindings: [...new Set([...identifiers, ...where(true)])], uses: where(false) } as Variable;
    for (const identifier of [...variable.bindings, ...variable.uses]) variables.set(identifier, variable);
  }
  return { ...syntax, file, variables };
}

/** The name of a property or an export, unless it is computed. */
export function nameOf(key: AnyNode, isComputed = false): string | undefined {
  if (key.type === 'Literal') return String(key.value);
  return !isComputed && (key.type === 'Identifier' || key.type === 'PrivateIdentifier') ? key.name : undefined;
}

/** Such as `module.exports.x`, for a chain of plain names. */
export function dottedName(node: AnyNode): string | undefined {
  if (node.type === 'Identifier') return node.name;
  if (node.type === 'ThisExpression') return 'this';
  if (node.type === 'MetaProperty') return `${node.meta.name}.${node.property.name}`;
  if (node.type !== 'MemberExpression') return undefined;
  const [owner, name] = [dottedName(node.object), nameOf(node.property, node.computed)];
  return owner && name && `${owner}.${name}`;
}

/** Groups some of a module's nodes, the first time that they are asked for. */
function indexed<Key>(entryOf: (node: AnyNode, module: Module) => readonly [Key, AnyNode] | undefined) {
  const indexes = new WeakMap<Module, Map<Key, AnyNode[]>>();
  return (module: Module): ReadonlyMap<Key, readonly AnyNode[]> => {
    const known = indexes.get(module);
    if (known) return known;
    const index = new Map<Key, AnyNode[]>();
    for (const node of module.parents.keys()) {
      const entry = entryOf(node, module);
      if (entry) (index.get(entry[0]) ?? index.set(entry[0], []).get(entry[0]))?.push(entry[1]);
    }
    indexes.set(module, index);
    return index;
  };
}

/** What is assigned to `this.NAME` and to CommonJS's exports. */
export const assignmentsIn = indexed<string>((node) => {
  if (node.type === 'PropertyDefinition' && node.value) return [`this.${nameOf(node.key, node.computed)}`, node.value];
  if (node.type === 'MethodDefinition') return [`this.${nameOf(node.key, node.computed)}`, node.value];
  const target = node.type === 'AssignmentExpression' && dottedName(node.left);
  return target && /^(this|exports|module)\./.test(target) ? [target, node.right] : undefined;
});

/** What each function returns. */
export const returnsIn = indexed<AnyNode>((node, { parents }) => {
  if (node.type === 'ArrowFunctionExpression' && node.expression) return [node, node.body];
  if (node.type !== 'ReturnStatement' || !node.argument) return undefined;
  let fn = parents.get(node);
  while (fn && !('params' in fn)) fn = parents.get(fn);
  return fn && [fn, node.argument];
});

/** The code that `new Function` or `eval` is given, which is a way to hide an import from a bundler. */
export function hiddenCodeAt(node: AnyNode): string {
  if (!('callee' in node) || !/^(Function|eval)$/.test(dottedName(node.callee) ?? '')) return '';
  const code = node.arguments.at(-1);
  if (code?.type === 'TemplateLiteral') return code.quasis.map(({ value }) => value.raw).join('');
  return code?.type === 'Literal' ? String(code.value) : '';
}

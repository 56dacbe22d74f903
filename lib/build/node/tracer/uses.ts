// What one of the seller's modules does with paths.
import { dirname, isAbsolute, join, resolve } from 'node:path';
import type { AnyNode, CallExpression, NewExpression } from 'acorn';
import { ANY } from '../../project-files.js';
import { isRequire } from './builtins.js';
import { Evaluator, type Project, textOf, type Value } from './evaluate.js';
import { childrenOf, dottedName, hiddenCodeAt, type Module, nameOf, parseModule } from './syntax.js';

export interface PathUse {
  readonly how:
    | 'read'
    | 'write'
    /** Handed to code that we cannot see into, such as a library's. */
    | 'pass'
    /** Tested for, or given to another program. Only a file is taken for needed. */
    | 'probe'
    /** Written like a path, but from a folder that is unknown. It is relative. */
    | 'guess'
    /** A package, loaded by a name that the bundler cannot follow. */
    | 'load';
  /** It may have unknown parts. */
  readonly path: string;
}

/** By library function: what it does with each argument. */
const FUNCTIONS: readonly (readonly [RegExp, ...PathUse['how'][]])[] = [
  [/^fs\.(readFile|readdir|opendir|open|openAsBlob|createReadStream|readJson|readJSON|glob)(Sync)?$/, 'read'],
  [/^fs\.(cp|copy|copyFile)(Sync)?$/, 'read', 'write'],
  [/^fs\.(exists|pathExists|access|l?stat)(Sync)?$/, 'probe'],
  [/^fs\.(rename|move)(Sync)?$/, 'write', 'write'],
  [/^fs\.(write|append|output|createWrite|mkd|ensure|empty|rm|remove|unlink)/, 'write'],
  [/^(worker_threads\.Worker|child_process\.fork)$/, 'read'],
  [/^child_process\.(spawn|execFile)(Sync)?$/, 'probe', 'probe'],
  [/^(express\.static|serve-static|koa-static|sirv|(fast-glob|glob|globby|tinyglobby)(\.\w+)?)$/, 'read'],
];
/** These look at a path's text, and never at its file. */
const INERT = /^(path|url|console)\.|Error$|\.(startsWith|endsWith|includes|log|debug|info|warn|error)$/;
const JOINS = /^path\.(join|resolve)$/;
const GLOB = /(\*+\/?)+|\{[^}]*\}/g;

/** `consulted` are the modules that the answer depends on. */
export async function findUses(
  file: string,
  { cwd, resolve, mayHoldPaths }: Omit<Project, 'moduleAt'> & { mayHoldPaths: (file: string) => boolean },
): Promise<{ uses: PathUse[]; consulted: string[] }> {
  const module = await parseModule(file);
  const parsed = new Map<string, Module | undefined>([[file, module]]);
  const consulted = new Set([file]);
  // Parsing waits on esbuild, so a pass that lacked another module is made again once that is there.
  for (;;) {
    const missing = new Set<string>();
    const moduleAt = (other: string, forCall: boolean) => {
      consulted.add(other);
      if (!parsed.has(other) && (!forCall || mayHoldPaths(other))) missing.add(other);
      return parsed.get(other);
    };
    const uses = usesIn(module, new Evaluator({ cwd, resolve, moduleAt }), cwd);
    if (missing.size === 0) return { uses, consulted: [...consulted] };
    await Promise.all(
      [...missing].map(async (other) => parsed.set(other, await parseModule(other).catch(() => undefined))),
    );
  }
}

function usesIn(module: Module, evaluator: Evaluator, cwd: string): PathUse[] {
  const uses = new Map<string, PathUse>();
  const add = (how: PathUse['how'], path: string) => uses.set(how + path, { how, path });
  const valuesOf = (node: AnyNode) => evaluator.valuesOf(node, module);

  function use(how: PathUse['how'], values: readonly Value[], node?: AnyNode): void {
    const items = values.flatMap((value) => (typeof value === 'object' && 'items' in value ? value.items.flat() : []));
    for (const value of new Set([...values, ...items])) {
      const path = textOf(value).replace(GLOB, ANY);
      if (isAbsolute(path)) add(how, resolve(path));
      else if (how === 'pass') continue;
      else if (!path.startsWith(ANY) || /^\0\.\w+$/.test(path)) add(how, resolve(cwd, path));
      else if (how === 'read') for (const text of [path, ...literalsIn(node)]) add('guess', text);
    }
  }

  function load(node: AnyNode | undefined, isBundled: boolean): void {
    if (!node || (isBundled && node.type === 'Literal')) return;
    for (const specifier of valuesOf(node).map(textOf)) {
      // The bundler takes in all that a relative name may match, if it is written out in the call.
      if (isBundled && specifier.startsWith('.') && /^(TemplateLiteral|BinaryExpression)$/.test(node.type)) continue;
      if (!specifier.startsWith('.') && !isAbsolute(specifier)) add('load', specifier);
      else for (const ending of ['', '.js', '.json']) add('read', resolve(dirname(module.file), specifier + ending));
    }
  }

  function call(node: CallExpression | NewExpression): void {
    const { callee, arguments: args } = node;
    const targets = evaluator.valuesOf(callee, module, true).filter((target) => typeof target === 'object');
    const [library = ''] = targets.flatMap((target) => ('library' in target ? target.library : []));
    const method = callee.type === 'MemberExpression' ? `.${nameOf(callee.property, callee.computed)}` : '';
    const [first, second] = args;
    const [, ...roles] = FUNCTIONS.find(([pattern]) => pattern.test(library)) ?? [];

    // The name is given elsewhere, so only a package that the code names somewhere can be meant.
    if (library === 'module.createRequire' || /\b(import|require)\b/.test(hiddenCodeAt(node))) {
      add('load', '');
    } else if (isRequire(library.replace(/\.resolve$/, '')) || dottedName(callee) === 'import.meta.resolve') {
      load(first, library === 'require');
    } else if (
      /^fs\.open(Sync)?$/.test(library) &&
      first &&
      second?.type === 'Literal' &&
      /^[wa]/.test(`${second.value}`)
    ) {
      use('write', valuesOf(first));
    } else if (roles.length > 0) {
      for (const [index, how] of roles.entries()) if (args[index]) use(how, valuesOf(args[index]), args[index]);
    } else if (method === '.set' && first?.type === 'Literal' && first.value === 'views' && second) {
      use('read', valuesOf(second), second);
    } else if (/^genkit(\/beta)?\.genkit$/.test(library)) {
      const named = evaluator.member(first ? valuesOf(first) : [], 'promptDir').map(textOf);
      use(
        'read',
        (named.length > 0 ? named : [ANY]).map((dir) => join(dir === ANY ? 'prompts' : dir, `${ANY}.prompt`)),
      );
    } else if (JOINS.test(library)) {
      for (const path of valuesOf(node).map(textOf)) if (!isAbsolute(path)) add('guess', path);
    } else if (/(^|\.)(sendFile|serveStatic)$/.test(method || library)) {
      // The folder is an option, and may be relative.
      for (const arg of args) use('read', evaluator.member(valuesOf(arg), 'root'));
      if (first) use('pass', valuesOf(first));
    } else if (!INERT.test(library) && !INERT.test(method) && !/^(url\.)?URL$/.test(library)) {
      // What a function of this module does with its parameters is seen there.
      const isLocal =
        callee.type === 'Identifier' && targets.some((each) => 'node' in each && each.at.module === module);
      if (!isLocal) for (const arg of args) pass(arg);
      if (first?.type === 'Literal' && /^[\w./-]+\.\w+$/.test(`${first.value}`)) add('guess', `${first.value}`);
      if (/read(File|dir)/.test(method)) for (const text of literalsIn(first)) add('guess', text);
    }
  }

  /** A path that was imported as it is was passed by the module that exports it. */
  function pass(node: AnyNode | null | undefined): void {
    let root = node;
    while (root?.type === 'MemberExpression') root = root.object;
    const [binding] = (root && module.variables.get(root)?.bindings) || [];
    const isImported = binding && module.parents.get(binding)?.type.startsWith('Import');
    if (node && node.type !== 'Literal' && !isImported) use('pass', valuesOf(node));
  }

  for (const [node, parent] of module.parents) {
    if (node.type === 'CallExpression' || node.type === 'NewExpression') call(node);
    else if (node.type === 'ImportExpression') load(node.source, true);
    else if (node.type === 'Property' && parent.type === 'ObjectExpression') pass(node.value);
    else if (node.type === 'PropertyDefinition') pass(node.value);
    else if (node.type === 'AssignmentExpression' && node.left.type === 'MemberExpression') pass(node.right);
    else if (node.type === 'ReturnStatement') pass(node.argument);
    else if (node.type === 'ArrowFunctionExpression' && node.expression) pass(node.body);
    else if (node.type === 'ExportDefaultDeclaration') pass(node.declaration);
    else if (node.type === 'ExportSpecifier') pass(node.local);
    else if (node.type === 'VariableDeclarator' && module.parents.get(parent)?.type === 'ExportNamedDeclaration')
      pass(node.init);
  }
  return [...uses.values()];
}

function literalsIn(node: AnyNode | undefined): string[] {
  const nodes = node ? [node] : [];
  for (const each of nodes) nodes.push(...childrenOf(each));
  return nodes.flatMap((each) => (each.type === 'Literal' && typeof each.value === 'string' ? each.value : []));
}

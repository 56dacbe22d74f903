// The seller's half of a split bundle. Each package that it imports is a shim, which asks the other half by an id.
import { isBuiltin } from 'node:module';
import { resolve } from 'node:path';
import type { AnyNode, CallExpression } from 'acorn';
import type { ImportKind, Plugin } from 'esbuild';
import { isOwn, moduleTypeOf, PACKAGES_FILE } from '../packages.js';
import { childrenOf, nameOf, parseCode } from '../tracer/syntax.js';

/** One way in which the seller's code imports a package. */
export interface Import {
  readonly id: string;
  readonly specifier: string;
  readonly kind: ImportKind;
  /** Where it leads, and a folder from which it does. */
  readonly file: string;
  readonly resolveDir: string;
  /** By Node's rules a CommonJS module's default is all its exports, and by Babel's it may be one of them. */
  readonly isNodeEsm: boolean;
}

/** An import, with what the code takes from it. */
export interface Want extends Import {
  /** It is lazy if it runs only when some function does, and dropped if the bundler found that none does. */
  readonly use: 'eager' | 'lazy' | 'dropped';
  /** The exports that are read, and those that are only called as methods. Nothing, if any may be needed. */
  readonly names?: { readonly read: string[]; readonly called: string[] };
}

/** Puts a shim in place of each package, and notes it in `imports`. */
export function shimPackages(imports: Import[]): Plugin {
  return {
    name: 'package shims',
    setup(build) {
      build.onResolve({ filter: /^\.\/packages\.cjs$/, namespace: 'package' }, () => ({ external: true }));
      build.onResolve({ filter: /^[^./]/, namespace: 'file' }, async (args) => {
        const { path: specifier, kind, importer, resolveDir } = args;
        if (args.pluginData || isBuiltin(specifier) || kind === 'entry-point' || kind === 'require-resolve')
          return undefined;
        if (Object.keys(args.with).length > 0 || !isOwn(importer)) return undefined;
        const found = await build.resolve(specifier, { kind, importer, resolveDir, pluginData: { original: true } });
        if (found.errors.length > 0 || found.external || found.namespace !== 'file' || isOwn(found.path))
          return undefined;
        const isNodeEsm = moduleTypeOf(importer) === 'module';
        const id = `${kind} ${isNodeEsm ? 'node' : 'babel'} ${specifier}`;
        imports.push({ id, specifier, kind, file: resolve(found.path), resolveDir, isNodeEsm });
        return { path: id, namespace: 'package' };
      });
      build.onLoad({ filter: /./, namespace: 'package' }, ({ path }) => ({
        contents: `module.exports = require('./${PACKAGES_FILE}')(${JSON.stringify(path)});`,
      }));
    },
  };
}

/**
 * Reads from minified `code` what it wants of each import, in the order in which it asks. The other half gives each
 * module as its importer should see it, so the bundler's own conversion is blanked out, which moves no column.
 */
export function wantsOf(code: string, imports: readonly Import[]) {
  const { parents } = parseCode(code);
  const above = (node: AnyNode | undefined): AnyNode[] => (node ? [node, ...above(parents.get(node))] : []);
  // The minifier gives a top-level name to nothing else.
  const mentions = new Map<string, AnyNode[]>();
  const shims = new Map<string, Import>();
  const byId = new Map(imports.toSorted((a, b) => (a.resolveDir < b.resolveDir ? 1 : -1)).map((one) => [one.id, one]));
  for (const [node, parent] of parents) {
    if (node.type === 'Identifier' && !isPropertyName(node, parent))
      (mentions.get(node.name) ?? mentions.set(node.name, []).get(node.name))?.push(node);
    const one = node.type === 'Literal' && parent.type === 'CallExpression' && byId.get(String(node.value));
    const shim = one && above(node).map(variableSetBy).findLast(Boolean);
    if (shim) shims.set(shim, one);
  }

  const blanked: (readonly [outer: AnyNode, inner: AnyNode])[] = [];
  const used = [...shims].flatMap(([shim, one]) => {
    const calls = (mentions.get(shim) ?? []).map((node) => parents.get(node)).filter(isCall);
    const values = calls.map((call) => {
      const outer = parents.get(call);
      if (one.kind === 'require-call' || !isCall(outer) || outer.arguments[0] !== call) return call;
      blanked.push([outer, call]);
      return outer;
    });
    const isStatic = one.kind === 'import-statement';
    const isLazy = !isStatic || calls.some((call) => above(call).some((node) => 'params' in node));
    const variables = values.map((value) => variableSetBy(parents.get(value)) ?? (isDiscarded(value) && ''));
    const uses = variables.flatMap((name) => (name ? (mentions.get(name) ?? []) : []));
    const want: Want = { ...one, use: isLazy ? 'lazy' : 'eager', names: isStatic ? namesIn(uses) : undefined };
    const at = Math.min(...calls.map(({ start }) => start));
    return calls.length > 0 ? [{ at, want, reexports: isStatic && variables.includes(false) }] : [];
  });

  function isDiscarded(value: AnyNode): boolean {
    return /^(ExpressionStatement|SequenceExpression)$/.test(parents.get(value)?.type ?? '');
  }

  function namesIn(uses: readonly AnyNode[]): Want['names'] {
    const [read, called] = [new Set<string>(), new Set<string>()];
    for (const use of uses) {
      const member = parents.get(use);
      if (member && variableSetBy(member) && childrenOf(member)[0] === use) continue;
      const name =
        member?.type === 'MemberExpression' && member.object === use && nameOf(member.property, member.computed);
      const user = member && parents.get(member);
      if (!name || !user) return undefined;
      const isReceiver =
        user.type !== 'NewExpression' && ('callee' in user || 'tag' in user) && childrenOf(user)[0] === member;
      if (isReceiver && 'optional' in user && user.optional) return undefined;
      (isReceiver ? called : read).add(name);
    }
    return [...called].some((name) => read.has(name))
      ? undefined
      : { read: [...read].sort(), called: [...called].sort() };
  }

  for (const [outer, inner] of blanked) {
    const kept = code.slice(inner.start, inner.end).padEnd(outer.end - outer.start);
    code = code.slice(0, outer.start) + kept + code.slice(outer.end);
  }
  const wants = used.sort((a, b) => a.at - b.at).map(({ want }) => want);
  for (const [id, one] of [...byId].sort(([a], [b]) => (a < b ? -1 : 1)))
    if (!wants.some((want) => want.id === id)) wants.push({ ...one, use: 'dropped' });
  return { code, wants, reexports: used.some(({ reexports }) => reexports) };
}

function isCall(node: AnyNode | undefined): node is CallExpression {
  return node?.type === 'CallExpression';
}

function isPropertyName(node: AnyNode, parent: AnyNode): boolean {
  if (!('computed' in parent) || parent.computed) return false;
  return 'key' in parent ? parent.key === node && parent.value?.start !== node.start : parent.property === node;
}

/** The name that a declaration or an assignment gives a value to. */
function variableSetBy(node: AnyNode | undefined): string | undefined {
  const target = node?.type === 'VariableDeclarator' ? node.id : node?.type === 'AssignmentExpression' && node.left;
  return target && target.type === 'Identifier' ? target.name : undefined;
}

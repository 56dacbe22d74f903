// Works out, without running it, which paths an expression may stand for.
import { dirname } from 'node:path';
import type { AnyNode, CallExpression, Function as FunctionNode, Identifier, NewExpression } from 'acorn';
import { ANY } from '../../project-files.js';
import { isRequire, libraryName, PATH_FUNCTIONS } from './builtins.js';
import { assignmentsIn, dottedName, type Module, nameOf, returnsIn, type Variable } from './syntax.js';

/** Text, which may have unknown parts, or something from which text can be had. */
export type Value =
  | string
  /** A global or a part of a library, such as `fs.readFile`. */
  | { readonly library: string }
  /** What one of the seller's modules exports. */
  | { readonly exportsOf: string }
  /** An object or a function, where it is written. */
  | { readonly node: AnyNode; readonly at: Context }
  | { readonly items: readonly (readonly Value[])[] };

export interface Context {
  readonly module: Module;
  /** The arguments of the calls that are being followed. */
  readonly args?: ReadonlyMap<AnyNode, readonly (readonly Value[])[]>;
}

export interface Project {
  /** The folder that the program starts in. */
  readonly cwd: string;
  /** The seller's module that an import leads to, if it leads to one. */
  readonly resolve: (importer: string, specifier: string) => string | undefined;
  /** Nothing, if it has not been parsed. A function in it is only worth following if it may deal in paths. */
  moduleAt(file: string, forCall: boolean): Module | undefined;
  /** Whether an object or an array may come to hold more than is written. */
  readonly mayChange?: (literal: AnyNode) => boolean;
}

const UNKNOWN: readonly Value[] = [ANY];
const MAX_VALUES = 64;
const MAX_LENGTH = 1024;
/** For one expression, so that time stays linear in the size of the code. */
const MAX_STEPS = 1000;
const MAX_DEPTH = 100;

/** What compilers wrap around an import, and what leaves a function or a path as it was. */
const WRAPPER = /^(__importDefault|__importStar|__toESM|_interopRequire\w+|(util\.)?promisify|Object\.freeze)$/;
const SAME_LIBRARY = new Set(['default', 'promises', 'posix']);
const EACH = new Set(['map', 'flatMap', 'forEach', 'filter', 'find', 'some', 'every']);

export class Evaluator {
  private steps = 0;
  private depth = 0;
  private isCallee = false;
  private readonly known = new Map<Variable, readonly Value[]>();
  private readonly knownCallees = new Map<Variable, readonly Value[]>();

  constructor(private readonly project: Project) {}

  valuesOf(node: AnyNode, module: Module, isCallee = false): readonly Value[] {
    [this.steps, this.isCallee] = [0, isCallee];
    return this.evaluate(node, { module });
  }

  /** The values of an object's property. With no name, those of any item of an array. */
  member(values: readonly Value[], name: string | undefined): readonly Value[] {
    return values.flatMap((value): readonly Value[] => {
      if (typeof value === 'string') return name === 'href' || name === 'pathname' ? [value] : UNKNOWN;
      if ('items' in value) return name === undefined ? value.items.flat() : (value.items[Number(name)] ?? UNKNOWN);
      if ('node' in value) {
        const all = value.node.type === 'ObjectExpression' ? value.node.properties : [];
        const named = all.flatMap((each) =>
          each.type === 'Property' && (name === undefined || nameOf(each.key, each.computed) === name)
            ? each.value
            : [],
        );
        const isOpen = all.some(({ type }) => type === 'SpreadElement');
        return [...this.any(named, value.at), ...(isOpen ? UNKNOWN : [])];
      }
      if (name === undefined) return UNKNOWN;
      if ('exportsOf' in value) return this.exported(value.exportsOf, name);
      return [SAME_LIBRARY.has(name) ? value : { library: `${value.library}.${name}` }];
    });
  }

  private evaluate(node: AnyNode | null | undefined, at: Context): readonly Value[] {
    if (!node || ++this.steps > MAX_STEPS || this.depth > MAX_DEPTH) return UNKNOWN;
    this.depth++;
    const values = distinct(this.compute(node, at));
    this.depth--;
    return values;
  }

  private any(nodes: readonly (AnyNode | null | undefined)[], at: Context): readonly Value[] {
    return nodes.length > 0 && this.steps <= MAX_STEPS
      ? nodes.slice(0, MAX_STEPS).flatMap((node) => this.evaluate(node, at))
      : UNKNOWN;
  }

  private compute(node: AnyNode, at: Context): readonly Value[] {
    const concat = (parts: (readonly Value[])[]) => combine(parts, (texts) => texts.join(''));
    if (/^(Array|Object)Expression$/.test(node.type) && this.project.mayChange?.(node)) return UNKNOWN;
    switch (node.type) {
      case 'Literal':
        return typeof node.value === 'string' ? [node.value] : UNKNOWN;
      case 'TemplateLiteral':
        return concat(
          node.quasis.flatMap(({ value, tail }, index) => [
            [value.cooked ?? ''],
            tail ? [''] : this.evaluate(node.expressions[index], at),
          ]),
        );
      case 'BinaryExpression':
        return node.operator === '+' ? concat([this.evaluate(node.left, at), this.evaluate(node.right, at)]) : UNKNOWN;
      case 'LogicalExpression':
        return this.any(node.operator === '&&' ? [node.right] : [node.left, node.right], at);
      case 'ConditionalExpression':
        return this.any([node.consequent, node.alternate], at);
      case 'SequenceExpression':
        return this.evaluate(node.expressions.at(-1), at);
      case 'AssignmentExpression':
        return this.evaluate(node.right, at);
      case 'UnaryExpression':
        return node.operator === 'void' ? [] : UNKNOWN;
      case 'AwaitExpression':
        return this.evaluate(node.argument, at);
      case 'ChainExpression':
        return this.evaluate(node.expression, at);
      case 'ArrayExpression':
        return [{ items: this.list(node.elements, at) }];
      case 'ObjectExpression':
      case 'ArrowFunctionExpression':
      case 'FunctionExpression':
      case 'FunctionDeclaration':
        return [{ node, at }];
      case 'ImportExpression':
        return this.load(this.evaluate(node.source, at), at);
      case 'CallExpression':
      case 'NewExpression':
        return this.call(node, at);
      case 'Identifier':
        return this.variable(node, at);
      case 'MemberExpression': {
        const name = dottedName(node);
        if (name === 'import.meta.dirname') return [dirname(at.module.file)];
        if (name === 'import.meta.url' || name === 'import.meta.filename') return [at.module.file];
        const assigned = (name && assignmentsIn(at.module).get(name)) || [];
        if (assigned.length > 0) return this.any(assigned, at);
        return this.member(this.evaluate(node.object, at), nameOf(node.property, node.computed));
      }
      default:
        return UNKNOWN;
    }
  }

  /** Arguments or an array's items, with what is spread in its place. */
  private list(nodes: readonly (AnyNode | null)[], at: Context): (readonly Value[])[] {
    const all = nodes.slice(0, MAX_STEPS).flatMap((node) => {
      if (node?.type !== 'SpreadElement') return [this.evaluate(node, at)];
      const [only, ...others] = this.evaluate(node.argument, at);
      return typeof only === 'object' && 'items' in only && others.length === 0 ? only.items : [UNKNOWN];
    });
    return all.slice(0, MAX_STEPS);
  }

  private variable(node: Identifier, at: Context): readonly Value[] {
    const variable = at.module.variables.get(node);
    if (node.name === '__dirname' && !variable) return [dirname(at.module.file)];
    if (node.name === '__filename' && !variable) return [at.module.file];
    if (!variable) return [{ library: node.name }];
    const compute = (context: Context) => distinct(variable.bindings.flatMap((each) => this.bound(each, context)));
    const { start } = variable.bindings[0] ?? node;
    // What is declared in a function that is being followed depends on its arguments.
    if ([...(at.args?.keys() ?? [])].some((fn) => fn.start < start && start < fn.end)) return compute(at);

    const known = this.isCallee ? this.knownCallees : this.known;
    const [remembered, stepsBefore] = [known.get(variable), this.steps];
    if (remembered) return remembered;
    // In case it refers to itself.
    known.set(variable, UNKNOWN);
    const values = compute({ module: at.module });
    // One that was cut short gets another chance, unless it had most of the steps to itself.
    if (this.steps <= MAX_STEPS || stepsBefore < MAX_STEPS / 2) known.set(variable, values);
    else known.delete(variable);
    return values;
  }

  /** What a name or a pattern is given at the place where it is written. */
  private bound(node: AnyNode, at: Context): readonly Value[] {
    const { parents } = at.module;
    const parent = parents.get(node);
    const owner = parent && parents.get(parent);
    if (!parent || ++this.steps > MAX_STEPS) return UNKNOWN;
    switch (parent.type) {
      case 'VariableDeclarator':
        if (parent.init) return this.evaluate(parent.init, at);
        return owner ? this.bound(owner, at) : [];
      case 'ForOfStatement':
        return this.member(this.evaluate(parent.right, at), undefined);
      case 'AssignmentExpression':
        return parent.operator === '+=' ? UNKNOWN : this.evaluate(parent.right, at);
      case 'AssignmentPattern':
        return [...this.bound(parent, at), ...this.evaluate(parent.right, at)];
      case 'Property':
        return owner ? this.member(this.bound(owner, at), nameOf(parent.key, parent.computed)) : UNKNOWN;
      case 'ArrayPattern':
        return this.member(this.bound(parent, at), String(parent.elements.indexOf(node as never)));
      case 'RestElement': {
        if (!owner || !('params' in owner)) return UNKNOWN;
        return this.callsOf(owner, at).map((args) => ({ items: args.slice(owner.params.length - 1) }));
      }
      case 'FunctionDeclaration':
      case 'FunctionExpression':
      case 'ArrowFunctionExpression':
        if (parent.id === node) return [{ node: parent, at }];
        return this.callsOf(parent, at).flatMap((args) => args[parent.params.indexOf(node as never)] ?? []);
      case 'ImportSpecifier':
      case 'ImportDefaultSpecifier':
      case 'ImportNamespaceSpecifier': {
        const loaded = owner?.type === 'ImportDeclaration' ? this.load([String(owner.source.value)], at) : UNKNOWN;
        if (parent.type === 'ImportNamespaceSpecifier') return loaded;
        return this.member(loaded, parent.type === 'ImportSpecifier' ? nameOf(parent.imported) : 'default');
      }
      default:
        // A `let` with no value gets one elsewhere.
        return node.type === 'VariableDeclaration' && parent.type !== 'ForInStatement' ? [] : UNKNOWN;
    }
  }

  /** The arguments of the call that is being followed, or else of each call in the module. */
  private callsOf(fn: FunctionNode, at: Context): (readonly (readonly Value[])[])[] {
    const followed = at.args?.get(fn as AnyNode);
    if (followed) return [followed];
    const { parents, variables } = at.module;
    const unknown = fn.params.map(() => UNKNOWN);
    const parent = parents.get(fn as AnyNode);
    const name = parent?.type === 'VariableDeclarator' ? parent.id : fn.id;
    const uses = (name && variables.get(name)?.uses) || [];
    return (uses.length > 0 ? uses : [fn as AnyNode]).slice(0, MAX_VALUES).map((use) => {
      const call = parents.get(use);
      if (call?.type !== 'CallExpression') return unknown;
      if (call.callee === use) return this.list(call.arguments, at);
      if (call.callee.type !== 'MemberExpression' || !EACH.has(nameOf(call.callee.property) ?? '')) return unknown;
      return [this.member(this.evaluate(call.callee.object, at), undefined), ...unknown];
    });
  }

  private call({ callee, arguments: nodes }: CallExpression | NewExpression, at: Context): readonly Value[] {
    const name = dottedName(callee) ?? '';
    if (WRAPPER.test(name)) return this.evaluate(nodes[0], at);
    if (name === 'Object.values' || name === 'Object.entries') {
      const values = this.member(this.evaluate(nodes[0], at), undefined);
      return [{ items: [name === 'Object.values' ? values : [{ items: [UNKNOWN, values] }]] }];
    }
    if (callee.type === 'MemberExpression') {
      const method = nameOf(callee.property);
      if (method === 'toString' || method === 'trim') return this.evaluate(callee.object, at);
      if (method === 'find') return this.member(this.evaluate(callee.object, at), undefined);
    }
    const wasCallee = this.isCallee;
    this.isCallee = true;
    const targets = this.evaluate(callee, at);
    this.isCallee = wasCallee;
    return targets.flatMap((target): readonly Value[] => {
      if (this.steps > MAX_STEPS || typeof target === 'string' || 'items' in target || 'exportsOf' in target)
        return UNKNOWN;
      if ('node' in target) {
        const args = new Map([...(target.at.args ?? []), [target.node, this.list(nodes, at)]]);
        return this.any(returnsIn(target.at.module).get(target.node) ?? [], { ...target.at, args });
      }
      if (isRequire(target.library)) return this.load(this.evaluate(nodes[0], at), at);
      const apply = PATH_FUNCTIONS.get(target.library);
      if (apply) return combine(this.list(nodes, at), (texts) => apply(texts, this.project.cwd));
      return [{ library: `${target.library}()` }];
    });
  }

  private load(specifiers: readonly Value[], { module }: Context): readonly Value[] {
    return specifiers.map(textOf).map((specifier) => {
      const own = this.project.resolve(module.file, specifier);
      return own ? { exportsOf: own } : { library: libraryName(specifier) };
    });
  }

  private exported(file: string, name: string): readonly Value[] {
    const module = this.project.moduleAt(file, this.isCallee);
    if (!module || ++this.steps > MAX_STEPS) return UNKNOWN;
    const at = { module };
    const from = (source: { value?: unknown }) => this.load([String(source.value)], at);
    const assigned = (target: string) => assignmentsIn(module).get(target) ?? [];
    const values = module.program.body.flatMap((node): readonly Value[] => {
      if (node.type === 'ExportDefaultDeclaration')
        return name === 'default' ? this.evaluate(node.declaration, at) : [];
      if (node.type === 'ExportAllDeclaration') {
        if (node.exported) return nameOf(node.exported) === name ? from(node.source) : [];
        return this.member(from(node.source), name).filter((value) => value !== ANY);
      }
      if (node.type !== 'ExportNamedDeclaration') return [];
      const { declaration, specifiers, source } = node;
      const local = specifiers.find(({ exported }) => nameOf(exported) === name)?.local;
      if (local) return source ? this.member(from(source), nameOf(local)) : this.evaluate(local, at);
      const declared = declaration?.type === 'VariableDeclaration' ? declaration.declarations : [declaration];
      return declared.flatMap((each) => (each?.id && nameOf(each.id) === name ? this.evaluate(each.id, at) : []));
    });
    if (values.length > 0) return values;
    const direct = [...assigned(`exports.${name}`), ...assigned(`module.exports.${name}`)];
    if (direct.length > 0) return this.any(direct, at);
    const whole = this.any(assigned('module.exports'), at);
    return name === 'default' ? whole : this.member(whole, name);
  }
}

function distinct(values: readonly Value[]): readonly Value[] {
  const all = values.length > 1 ? [...new Set(values)] : values;
  return all.length > MAX_VALUES ? [...all.slice(0, MAX_VALUES), ANY] : all;
}

export function textOf(value: Value): string {
  return typeof value === 'string' && value.length <= MAX_LENGTH ? value : ANY;
}

/** `apply` for each way to pick one text from each part. */
function combine(parts: readonly (readonly Value[])[], apply: (texts: string[]) => string): string[] {
  let picks: string[][] = [[]];
  for (const part of parts) {
    const texts = part.length > 0 ? [...new Set(part.map(textOf))] : [ANY];
    const choices = picks.length * texts.length > MAX_VALUES ? [ANY] : texts;
    picks = picks.flatMap((pick) => choices.map((text) => [...pick, text]));
  }
  return picks.map(apply);
}

// What keeps a package's module out of a bundle, and how to spell out the loads whose names can be worked out.
import { isAbsolute } from 'node:path';
import type { AnyNode, CallExpression } from 'acorn';
import { ANY } from '../../project-files.js';
import { Evaluator, textOf } from './evaluate.js';
import { dottedName, hiddenCodeAt, type Module, parseModule } from './syntax.js';
import { exportsOfTable } from './tables.js';

const BESIDE = 'looks for files beside itself';
const BY_NAME = 'loads modules by a computed name';
const OWN_FILE = /^(__filename|import\.meta\.(url|filename))$/;

/** With these edits, a module calls `$import` and `$require` for its hidden loads, and only with these names. */
export interface HiddenLoads {
  readonly edits: [start: number, end: number, text: string][];
  readonly names: Record<'import' | 'require', string[]>;
  /** The exports that those names come from, which no other module may touch. */
  readonly tables: string[];
}

/** Why a package's module would not work in a bundle, or else what it takes. */
export async function examine(file: string, code: string): Promise<string | HiddenLoads> {
  const module = await parseModule(file, code).catch(() => undefined);
  if (!module) return 'cannot be parsed';
  const constants = openToOthers(module);
  const loads: HiddenLoads = { edits: [], names: { import: [], require: [] }, tables: [] };
  const project = { cwd: ANY, resolve: () => undefined, moduleAt: () => undefined };
  const asWritten = new Evaluator(project);
  const isText = (node: AnyNode) => {
    const values = asWritten.valuesOf(node, constants);
    return values.length > 0 && values.every((value) => textOf(value) !== ANY);
  };
  const evaluator = new Evaluator({
    ...project,
    mayChange(table) {
      const exported = exportsOfTable(table, module, isText);
      loads.tables.push(...(exported ?? []));
      return !exported;
    },
  });
  const replaced: AnyNode[] = [];
  const replace = (node: AnyNode, text: string) =>
    replaced.push(node) && loads.edits.push([node.start, node.end, text]);

  /** Whether every name that `argument` may stand for is known. */
  function follow(how: 'import' | 'require', argument: AnyNode | undefined, isFromHere = true): boolean {
    const names = argument ? evaluator.valuesOf(argument, constants).map(textOf) : [];
    loads.names[how].push(...names);
    const isKnown = (name: string) => !name.includes(ANY) && !isAbsolute(name) && (isFromHere || name[0] !== '.');
    return names.length > 0 && names.every(isKnown);
  }

  const makers = requireMakersIn(module);
  if (!makers) return BY_NAME;
  for (const maker of makers) {
    const calls = callsThrough(maker, module);
    if (!calls) return BY_NAME;
    const isFromHere = maker.arguments.some((base) => OWN_FILE.test(dottedName(base) ?? ''));
    for (const call of calls) {
      if (!follow('require', call.arguments[0], isFromHere)) return BY_NAME;
      replace(call.callee, '$require');
    }
    const parent = module.parents.get(maker);
    // Its name is often `require`, which would hide the bundler's own.
    if (parent?.type === 'VariableDeclarator') replace(parent, `$unused${maker.start}=0`);
  }

  let obstacle: string | undefined;
  for (const [node, parent] of module.parents) {
    const isReplaced = (inner: AnyNode) => replaced.some(({ start, end }) => start <= inner.start && inner.end <= end);
    if (node.type === 'ImportExpression' && !isFixed(node.source)) {
      if (!follow('import', node.source)) return BY_NAME;
      loads.edits.push([node.start, node.start, '$']);
    } else if (node.type === 'CallExpression' && /^(module\.)?require$/.test(dottedName(node.callee) ?? '')) {
      if (node.arguments.every(isFixed) || isReplaced(node.callee)) continue;
      if (module.variables.has(node.callee) || !follow('require', node.arguments[0])) return BY_NAME;
      replace(node.callee, '$require');
    } else if (isRequireHandedOn(node, parent, module)) {
      return BY_NAME;
    } else if (isImporter(node)) {
      const calls = callsThrough(node, module);
      if (!calls?.every((call) => follow('import', call.arguments[0]))) return BY_NAME;
      replace(node, '$import');
    } else {
      const found = obstacleAt(node, parent);
      if (!found || isReplaced(node)) continue;
      if (found === BY_NAME) return found;
      obstacle = found;
    }
  }
  return obstacle ?? loads;
}

/** Another module may call an exported function with any name, and its subclass may set any field. */
function openToOthers(module: Module): Module {
  const [parents, variables] = [new Map(module.parents), new Map(module.variables)];
  for (const [node, parent] of module.parents) {
    const declaration = node.type === 'VariableDeclarator' ? parent : node;
    const id = module.parents.get(declaration)?.type.startsWith('Export') && 'id' in node && node.id;
    const variable = id && variables.get(id);
    // A use that is no call stands for unknown arguments.
    if (variable) variables.set(id, { ...variable, uses: variable.bindings });
    const isSet = node.type === 'AssignmentExpression' && dottedName(node.left)?.startsWith('this.');
    if (isSet || node.type === 'PropertyDefinition' || node.type === 'MethodDefinition') parents.delete(node);
  }
  return { ...module, parents, variables };
}

/** The calls of `createRequire`. Nothing, if it is also handed on. */
function requireMakersIn(module: Module): CallExpression[] | undefined {
  const callees = [...module.parents].flatMap(([node, parent]): readonly AnyNode[] => {
    if (node.type !== 'Identifier' || node.name !== 'createRequire') return [];
    if (parent.type === 'MemberExpression') return [parent];
    const local = parent.type === 'ImportSpecifier' ? parent.local : parent.type === 'Property' && parent.value;
    const variable = module.variables.get(local || node);
    return variable?.bindings.includes((local || node) as never) ? variable.uses : [node];
  });
  const calls = [...new Set(callees)].map((callee) => callOf(callee, module));
  return calls.every((call) => call !== undefined) ? calls : undefined;
}

/** As in UMD's `factory(require, exports)`: the bundler sees none of its calls. ESM has no `require` to hand on. */
function isRequireHandedOn(node: AnyNode, parent: AnyNode, { program, variables }: Module): boolean {
  if (node.type !== 'Identifier' || node.name !== 'require' || variables.has(node)) return false;
  const isValue =
    'arguments' in parent
      ? parent.callee !== node
      : /^(VariableDeclarator|(Assignment|Conditional)Expression)$/.test(parent.type);
  return isValue && !program.body.some(({ type }) => /^(Import|Export)/.test(type));
}

/** `new Function('name', 'return import(name)')`, which keeps a compiler from turning the import into a require. */
function isImporter(node: AnyNode): boolean {
  const [, name] = /^\s*return import\((\w+)\);?\s*$/.exec(hiddenCodeAt(node)) ?? [];
  const [parameter, code, ...more] = 'arguments' in node ? node.arguments : [];
  return parameter?.type === 'Literal' && parameter.value === name && !!code && isFixed(code) && more.length === 0;
}

/** The calls of the function that `maker` gives. Nothing, if that is also handed on or exported. */
function callsThrough(maker: AnyNode, module: Module): CallExpression[] | undefined {
  const { parents, variables } = module;
  const parent = parents.get(maker);
  const variable = parent?.type === 'VariableDeclarator' && variables.get(parent.id);
  const statement = variable && parents.get(parents.get(parent) ?? parent);
  if (variable && (variable.bindings.length > 1 || (statement && statement.type.startsWith('Export'))))
    return undefined;
  const calls = (variable ? variable.uses : [maker]).map((callee) => callOf(callee, module));
  return calls.every((call) => call !== undefined) ? calls : undefined;
}

function callOf(callee: AnyNode, { parents }: Module): CallExpression | undefined {
  const parent = parents.get(callee);
  return parent?.type === 'CallExpression' && parent.callee === callee ? parent : undefined;
}

function obstacleAt(node: AnyNode, parent: AnyNode): string | undefined {
  if (/\b(import|require)\b|__(dir|file)name/.test(hiddenCodeAt(node))) return BY_NAME;
  const name = isPropertyName(node, parent) ? '' : (dottedName(node) ?? '');
  if (/^(require|import\.meta)\.resolve$/.test(name)) return BY_NAME;
  return OWN_FILE.test(name) || /^(__dirname|import\.meta\.dirname)$/.test(name) ? BESIDE : undefined;
}

function isPropertyName(node: AnyNode, parent: AnyNode): boolean {
  if (parent.type === 'MemberExpression') return parent.property === node && !parent.computed;
  return parent.type === 'Property' && parent.key === node && !parent.computed && !parent.shorthand;
}

function isFixed(node: AnyNode): boolean {
  return node.type === 'Literal' || (node.type === 'TemplateLiteral' && node.expressions.length === 0);
}

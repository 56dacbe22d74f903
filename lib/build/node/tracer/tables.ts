// Whether an object or an array stays as it is written. It does if every way that it can take leads only to a read.
import type { AnyNode, CallExpression } from 'acorn';
import { childrenOf, dottedName, type Module, nameOf } from './syntax.js';

const READS =
  /^((Unary|Binary|Import)Expression|TemplateLiteral|(If|Expression|ForIn|Switch|While)Statement|SwitchCase)$/;
const PASSES_ON = /^((Logical|Conditional|Chain|Await|Array|Object)Expression|Property|SpreadElement)$/;
const PATTERN = /^((Array|Object)Pattern|RestElement)$/;
const READING_FUNCTION = /^(Object\.(keys|hasOwn)|Array\.isArray|JSON\.stringify|require)$/;
const PASSING_FUNCTION = /^Object\.(values|entries|freeze)$/;
const READING_METHOD = /^(includes|indexOf|join|hasOwnProperty)$/;
const PASSING_METHOD = /^(find|filter|map|flatMap|forEach|some|every|slice|at)$/;

/**
 * The names under which other modules can reach a table. Nothing, if it may be changed in this one.
 * `isText` says that an expression is only a string, which nobody can change.
 */
export function exportsOfTable(table: AnyNode, module: Module, isText: (node: AnyNode) => boolean) {
  const { parents, variables } = module;
  const exported: string[] = [];
  /** Expressions that may stand for the table, for a part of it, or for something that holds it. */
  const aliases = new Set([table]);

  function bind(pattern: AnyNode | undefined): boolean {
    const nodes = pattern ? [pattern] : [];
    for (const node of nodes) nodes.push(...childrenOf(node));
    for (const use of nodes.flatMap((node) => variables.get(node)?.uses ?? [])) aliases.add(use);
    return pattern?.type === 'Identifier'
      ? variables.has(pattern)
      : !nodes.some(({ type }) => type === 'MemberExpression');
  }

  function isPassedSafely(node: AnyNode, call: CallExpression): boolean {
    const name = dottedName(call.callee) ?? '';
    if (PASSING_FUNCTION.test(name)) return Boolean(aliases.add(call));
    const [binding, again] = variables.get(call.callee)?.bindings ?? [];
    const declared = binding && !again ? parents.get(binding) : undefined;
    const fn = declared?.type === 'VariableDeclarator' ? declared.init : declared;
    if (!fn || !('params' in fn) || fn.params.includes(binding as never)) return READING_FUNCTION.test(name);
    const parameter = fn.params[call.arguments.indexOf(node as never)];
    return parameter !== undefined && bind(parameter);
  }

  function isCalledSafely(method: string, call: CallExpression): boolean {
    if (!PASSING_METHOD.test(method)) return READING_METHOD.test(method);
    aliases.add(call);
    return call.arguments.every((each) => ('params' in each ? each.params.every(bind) : each.type === 'Literal'));
  }

  function isSafe(node: AnyNode, parent: AnyNode): boolean {
    const owner = parents.get(parent);
    const isAssigned = /^(Assignment|For)/.test(parent.type) && 'left' in parent && parent.left === node;
    if (isAssigned || PATTERN.test((parent.type === 'Property' && owner ? owner : parent).type))
      return node.type === 'Identifier' && isAssigned;
    if (READS.test(parent.type) || isText(node)) return true;
    if (PASSES_ON.test(parent.type)) return Boolean(aliases.add(parent));
    switch (parent.type) {
      case 'MemberExpression':
        if (parent.object !== node) return true;
        if (owner?.type !== 'CallExpression' || owner.callee !== parent) return Boolean(aliases.add(parent));
        return isCalledSafely(nameOf(parent.property, parent.computed) ?? '', owner);
      case 'CallExpression':
        return isPassedSafely(node, parent);
      case 'VariableDeclarator':
        if (owner && parents.get(owner)?.type === 'ExportNamedDeclaration' && !share(nameOf(parent.id))) return false;
        return bind(parent.id);
      case 'AssignmentExpression':
        aliases.add(parent);
        return share(/^exports\.(\w+)$/.exec(dottedName(parent.left) ?? '')?.[1]) || bind(parent.left);
      case 'ForOfStatement':
        return bind(parent.left);
      case 'ExportSpecifier':
        return share(nameOf(parent.exported));
      case 'ArrowFunctionExpression':
        // How compilers write an export: `{ TABLE: () => TABLE }`.
        return owner?.type === 'Property' && nameOf(owner.key) === nameOf(node) && share(nameOf(node));
      default:
        return false;
    }
  }

  const share = (name: string | undefined) => name !== undefined && name !== 'default' && exported.push(name) > 0;
  for (const alias of aliases) if (!isSafe(alias, parents.get(alias) ?? module.program)) return undefined;
  return exported;
}

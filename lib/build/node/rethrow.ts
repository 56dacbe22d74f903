import type { AnyNode, CallExpression, CatchClause } from 'acorn';
import { UNWINDING } from '../../../containers/shared/contract.js';
import { type Insertion, insertInto, type MappedCode, ownMatches } from './source-map.js';

const KEY = `Symbol.for("${UNWINDING}")`;
/** A property of that name in a bundle. The bare word is in every agent that has the AWS SDK. */
export const PROVIDERS_KEY = /[{,]"?providers"?[:,}]|\.providers=/;
const SKIPPING = `\nfunction $skipping(target,givenTo){return globalThis[${KEY}]?.(target,givenTo)??target}\n`;

/** Whether a bundle may hold a skill that is replayed. Most have none. */
export function mayReplay(code: string): boolean {
  return /\b(questions|durable)\b/.test(code) || PROVIDERS_KEY.test(code);
}

/**
 * A skill that waits for an answer is unwound by an error. This makes each `catch` and each rejection handler in the
 * seller's modules throw that on, so that none acts as if the question had failed. Packages are left alone: p-limit, for
 * one, frees its turn after a `catch`.
 *
 * @param bundle without whitespace
 */
export async function rethrowUnwinding(bundle: MappedCode, sourceType: 'commonjs' | 'module'): Promise<MappedCode> {
  const { code } = bundle;
  const words = ownMatches(bundle, /\b(catch|then)\b/g);
  if (words.length === 0) return bundle;
  const [{ parse }, { childrenOf, dottedName }] = await Promise.all([import('acorn'), import('./tracer/syntax.js')]);
  const starts = new Set(words);
  const isInOwnModule = ({ start }: AnyNode) => starts.has(start);

  /** The function that a handler gives its error to, if it does nothing else. A queue of the seller's own does so. */
  const givenTo = (param: AnyNode | null | undefined, body: AnyNode): string | undefined => {
    const [only, ...more] = body.type === 'BlockStatement' ? body.body : [body];
    const call = only?.type === 'ExpressionStatement' ? only.expression : only;
    if (call?.type !== 'CallExpression' || more.length > 0 || param?.type !== 'Identifier') return undefined;
    return call.arguments.map(dottedName).join() === param.name ? dottedName(call.callee) : undefined;
  };

  const inClause = ({ start, param, body }: CatchClause): Insertion[] => {
    // A pattern reads the error, which then throws itself.
    if (param && param.type !== 'Identifier') return [];
    const name = param?.name ?? '$unwinding';
    const rethrow: Insertion = [body.start + 1, `if(${name}?.[${KEY}]?.(${givenTo(param, body) ?? ''}))throw ${name};`];
    return param ? [rethrow] : [[start + 'catch'.length, `(${name})`], rethrow];
  };

  const inCall = ({ callee, arguments: args }: CallExpression): Insertion[] => {
    if (callee.type !== 'MemberExpression' || callee.computed || callee.object.type === 'Super') return [];
    const { object, property, optional } = callee;
    const name = property.type === 'Identifier' && property.name;
    const handler = name === 'catch' ? args[0] : name === 'then' && args[1];
    if (!handler || !isInOwnModule(property)) return [];
    const target = 'params' in handler && givenTo(handler.params[0], handler.body);
    const end = `${target ? `,()=>${target}` : ''})${!optional && isOptional(object) ? '?' : ''}`;
    return [
      [callee.start, ' $skipping('],
      [property.start - (optional ? '?.' : '.').length, end],
    ];
  };

  const insertions: Insertion[] = [];
  const [first = 0, last = 0] = [words[0], words.at(-1)];
  const nodes: AnyNode[] = [parse(code, { ecmaVersion: 'latest', sourceType })];
  for (const node of nodes) {
    if (node.type === 'CatchClause' && isInOwnModule(node)) insertions.push(...inClause(node));
    if (node.type === 'CallExpression') insertions.push(...inCall(node));
    for (const child of childrenOf(node)) if (child.end > first && child.start <= last) nodes.push(child);
  }
  if (insertions.length === 0) return bundle;
  insertions.sort(([one], [other]) => one - other);
  const changed = await insertInto(bundle, insertions);
  return { ...changed, code: changed.code + SKIPPING };
}

/** Whether a `?.` further left may cut the chain short. */
function isOptional(node: AnyNode): boolean {
  if (node.type === 'MemberExpression') return node.optional || isOptional(node.object);
  return node.type === 'CallExpression' && (node.optional || isOptional(node.callee));
}

// Tests that are valid Cedar, but always false. In a `forbid` or an `unless`, such a test lets everyone through.
import { fieldsOf, type JsonObject, listOf, stringOf } from '../../../containers/shared/json.js';
import { escapeRegExp } from '../../../containers/shared/regexp.js';
import type { InboundAuth } from '../auth.js';
import { nodesOf, pathOf } from './cedar.js';
import { type Policy, placeOf } from './files.js';
import { type CedarType, callerIdOf, contextTypeOf, fieldAt, type PolicyAction, PRINCIPALS } from './schema.js';

/** `actions` are those in the policy's scope. */
export function futileTests(policy: Policy, auth: InboundAuth['type'], actions: readonly PolicyAction[]): string[] {
  const contexts = actions.map(contextTypeOf);

  function missingField({ has, hasTag }: JsonObject) {
    const at = (word: string) => placeOf(policy, word, /\bhas(Tag)?\b/);
    if (hasTag && auth !== 'jwt') return `${at('hasTag')}: only a caller with a JWT has tags. Test principal.id.`;
    const [root, ...path] = has ? pathOf({ '.': has }) : [];
    const name = path.at(-1) ?? '';
    if (root === 'principal' && name !== 'id')
      return `${at(name)}: a caller has only an id. Test a JWT's claim with principal.hasTag("${name}").`;
    if (root !== 'context' || contexts.some((type) => hasPath(type, path))) return [];
    return `${at(name)}: no tool in this policy's scope has context.${path.join('.')}.`;
  }

  function missingValue({ path, value, isPattern }: Comparison) {
    const at = `${placeOf(policy, String(value))}: `;
    if (auth === 'iam' && path.join('.') === 'principal.id') {
      const id = callerIdOf(String(value));
      if (id === value && (isPattern || id.startsWith('arn:'))) return [];
      const right = id === value ? 'arn:aws:sts::ACCOUNT:assumed-role/NAME' : id;
      return `${at}no caller is "${String(value)}". The gateway knows a role's callers as "${right}".`;
    }
    const fields = actions.flatMap((action) => fieldAt(action, path) ?? []);
    if (fields.length === 0 || fields.some(({ values }) => !values)) return [];
    const values = [...new Set(fields.flatMap((field) => field.values))];
    if (values.some((one) => (isPattern ? isLike(String(one), String(value)) : one === value))) return [];
    const known = values.map((one) => JSON.stringify(one)).join(', ');
    return `${at}${path.join('.')} is never ${JSON.stringify(value)}. Its values are ${known}.`;
  }

  const nodes = nodesOf([policy.json.principal, policy.json.conditions]);
  return [...nodes.flatMap(missingField), ...nodes.flatMap(comparisonsIn).flatMap(missingValue)];
}

interface Comparison {
  readonly path: readonly string[];
  readonly value: unknown;
  readonly isPattern?: boolean;
}

/** The literals that a node holds against a field, or against the caller. */
function comparisonsIn(node: JsonObject): Comparison[] {
  if (node.type === `AgentCore::${PRINCIPALS.iam}`) return [{ path: ['principal', 'id'], value: node.id }];
  const { left, right, pattern } = fieldsOf(
    node['=='] ?? node['!='] ?? node.contains ?? node.containsAny ?? node.containsAll ?? node.like,
  );
  if (pattern) {
    const value = listOf(pattern).map((part) => stringOf(fieldsOf(part).Literal) ?? '*');
    return [{ path: pathOf(left), value: value.join(''), isPattern: true }];
  }
  const against = (field: unknown, other: unknown) =>
    [fieldsOf(other).Set ?? other]
      .flat()
      .map(fieldsOf)
      .flatMap(({ Value: value }) => (value === undefined ? [] : { path: pathOf(field), value }));
  return [...against(left, right), ...against(right, left)];
}

function isLike(text: string, pattern: string): boolean {
  return new RegExp(`^${pattern.split('*').map(escapeRegExp).join('.*')}$`, 's').test(text);
}

function hasPath(type: CedarType | undefined, [name, ...rest]: readonly string[]): boolean {
  if (name === undefined) return type !== undefined;
  return type?.type === 'Record' && hasPath(type.attributes[name], rest);
}

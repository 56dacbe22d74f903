/** What the product file says about one environment variable. */
export interface VariableRule {
  readonly required: boolean;
  /** Used when the variable is unset or empty. */
  readonly default?: string;
  /** Fixed by the seller, whatever the environment says. */
  readonly value?: string;
}

export type Variables = Readonly<Record<string, string>>;

/**
 * The value of each declared variable: the fixed one, else the given one, else the default. An empty value counts as
 * unset, since CloudFormation has no other way to leave a parameter out.
 */
export function resolveVariables(
  declared: Readonly<Record<string, VariableRule>>,
  given: Readonly<Record<string, string | undefined>>,
): { values: Variables; missing: string[] } {
  const values: Record<string, string> = {};
  const missing: string[] = [];
  for (const [name, rule] of Object.entries(declared)) {
    const value = rule.value ?? (given[name] || rule.default);
    if (value !== undefined) values[name] = value;
    else if (rule.required) missing.push(name);
  }
  return { values, missing };
}

/** The names by which a machine tells programs of its proxy and its certificate authorities. */
export const NETWORK_VARIABLE =
  /^((HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)$/i;

const SECRET_ARN = String.raw`arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@!-]+`;

/** The pattern of a secret's ARN with its six random characters, without which IAM does not match it. */
export const COMPLETE_SECRET_ARN = `${SECRET_ARN}-[A-Za-z0-9]{6}`;

/** Reads `ARN[:JSON-KEY[:VERSION-STAGE[:VERSION-ID]]]`, as ECS writes it. */
export function parseSecretReference(text: string) {
  const [, arn, selector = ''] = new RegExp(`^(${SECRET_ARN})(?::(.*))?$`).exec(text) ?? [];
  const region = arn?.split(':')[3];
  return arn && region ? { arn, region, ...parseSecretSelector(selector) } : undefined;
}

/** Reads what follows the ARN and its colon. */
export function parseSecretSelector(selector: string) {
  const [jsonField, versionStage, versionId] = selector.split(':').map((part) => part || undefined);
  return { jsonField, versionStage, versionId };
}

import { parseJson } from '../shared/json.js';

const MASK = '[masked]';

/** Masking anything shorter would garble ordinary words. The members of a JSON secret include names and ports. */
const MIN_LENGTH = { secret: 4, part: 8 };
const MAX_CALLER_TOKENS = 256;

const CREDENTIAL =
  'authorization|cookie|passw(?:or)?d|secret|(?:api|access|private|secret)[_-]?key|(?:access|auth|api|bearer|id|refresh|security|session)[_-]?token';
const CREDENTIAL_FIELD = new RegExp(`(?:${CREDENTIAL}|^token)$`, 'i');

const JWT = /(^|[^\w-]|%[\dA-F]{2}|\\[nrt])eyJ[\w-]+\.[\w-]*\.[\w.-]*/g;

/** The first group of each is kept. Each starts at a fixed word or a boundary, so that a long text takes linear time. */
const TOKENS = [
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)(?:[\w\s+/=\\:,]+-?){1,4}/g,
  /(:\/\/[^\s/:"]*:)[^\s/"]+(?=@)/g,
  /(bearer(?: +|%20))(?!(?:tokens?|auth[a-z]*)\b(?![-.]\w))(?=\S{6})[\w.~+/=%-]+/gi,
  /(Basic )(?![A-Z]?[a-z]+\b)(?=\S{8})[A-Za-z\d+/]+=*/g,
  // A value after its name, as in a query, in JSON or in a settings file.
  new RegExp(
    String.raw`((?:${CREDENTIAL})(?:=|\\?["']\s?[:=]>?\s?|: (?=\\?["']|[a-z]*[\d_-])| = )(?:\\?["'])?(?:(?:bearer|basic|token) )?)(?!bearer |basic |\[)(?:(?<=["'])[^"'\\\n]+|[^\s"'\\&,;]+)`,
    'gi',
  ),
  /([?&](?:key|token|sig|signature|x-amz-signature)=)(?!\[)[^\s"'\\&]+/gi,
  // AWS: an access key's id, a session token, and a secret key.
  /()(?:AKIA|ASIA)[A-Z\d]{16}/g,
  /()(?:IQoJb3Jp|F[Qw]oGZXIv)[\w+/=%]+/g,
  /(^|[^\w+/.-])(?=\w{0,39}[\d+/])(?=[a-z\d+/]{0,39}[A-Z])(?=[A-Z\d+/]{0,39}[a-z])[A-Za-z\d+/]{40}(?![\w+/=-]|\.\w)/g,
];

/** The few characters around the fault that `JSON.parse` quotes, which are too few to be found as a secret. */
const JSON_ERROR_QUOTE = /(?<=Unexpected token )'.{1,100}?(?= is not valid JSON)/gs;

const secrets = new Map<string, string>();
const callerTokens = new Set<string>();
/** Each way that a secret may be written, the longest first, with its name. Most instances never need it. */
let spellings: (readonly [spelling: string, name: string, secretLength: number])[] | undefined;

/** From now on, the log has `[name]` in place of `value`. */
export function maskSecret(name: string, value: string | undefined): void {
  if (value && value.trim().length >= MIN_LENGTH.secret) secrets.set(value.trim(), name);
  spellings = undefined;
}

/** Takes a token, or a header that holds one. A JWT is known by its shape, so only others are remembered. */
export function rememberToken(authorization: string): void {
  const token = /^(?:\S+ +)?(?!eyJ[\w-]+\.[\w-]*\.[\w.-]*$)(\S+)$/.exec(authorization)?.[1];
  if (!token || token.length < MIN_LENGTH.part) return;
  callerTokens.delete(token);
  callerTokens.add(token);
  const [oldest = ''] = callerTokens;
  if (callerTokens.size > MAX_CALLER_TOKENS) callerTokens.delete(oldest);
}

/** The text without secrets and tokens. */
export function mask(text: string): string {
  let masked = maskKnown(text);
  for (const pattern of TOKENS) masked = masked.replace(pattern, `$1${MASK}`);
  return masked;
}

/** The text without secret variables, remembered tokens and JWTs. It guesses at nothing, so other text stays whole. */
export function maskKnown(text: string): string {
  const unquoted = text.replace(JSON_ERROR_QUOTE, (quote) => (holdsPartOfSecret(quote) ? MASK : quote));
  let masked = withoutSpellings(unquoted, 0);
  for (const token of callerTokens) masked = masked.replaceAll(token, MASK);
  return masked.replace(JWT, `$1${MASK}`);
}

/** A message may quote what its caller sent, so masking a short secret there would confirm a guess at it. */
export function maskForCaller(text: string): string {
  return withoutSpellings(text, MIN_LENGTH.part);
}

export function secretSpellings() {
  spellings ??= [...secrets]
    .flatMap(([secret, name]) => spellingsOf(secret).map((each) => [each, `[${name}]`, secret.length] as const))
    .sort(([a], [b]) => b.length - a.length);
  return spellings;
}

function withoutSpellings(text: string, minLength: number): string {
  let masked = text;
  for (const [spelling, name, length] of secretSpellings())
    if (length >= minLength) masked = masked.replaceAll(spelling, name);
  return masked;
}

function holdsPartOfSecret(text: string): boolean {
  const parts = [...text.matchAll(/(?=(.{4}))/gs)];
  return [...secrets.keys()].some((secret) => parts.some(([, part = '']) => secret.includes(part)));
}

/** A JSON value without secrets and tokens, in its keys too. */
export function maskJson(value: unknown, key = ''): unknown {
  if (typeof value === 'string') return CREDENTIAL_FIELD.test(key) ? MASK : mask(value);
  if (typeof value === 'number') return secrets.has(String(value)) ? MASK : value;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => maskJson(item, key));
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [mask(name), maskJson(member, name)]));
}

function spellingsOf(secret: string): string[] {
  const parts = [...stringsIn(parseJson(secret)), ...secret.split(/\r?\n/)];
  const plain = [secret, ...parts.filter((part) => part.length >= MIN_LENGTH.part)];
  const encoded = [...new Set(plain)].flatMap((text) => [text, ...inBase64(text)]);
  return [...new Set(encoded.flatMap((text) => [text, ...inStrings(text), ...inUrls(text)]))];
}

/** In JSON, in JSON within JSON, and as `console.log` shows a member of an object. */
function inStrings(text: string): string[] {
  const inJson = (inner: string) => JSON.stringify(inner).slice(1, -1);
  return [inJson(text), inJson(inJson(text)), inJson(text).replaceAll('\\"', '"')];
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** Within a longer text, as in `user:secret`, it starts at one of three offsets and shares its edges with its neighbours. */
function inBase64(text: string): string[] {
  const bytes = Buffer.from(text);
  return (['base64', 'base64url'] as const).flatMap((encoding) => {
    const within = [0, 1, 2].map((offset) =>
      Buffer.concat([Buffer.alloc(offset), bytes])
        .toString(encoding)
        .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
    );
    return [bytes.toString(encoding), ...within];
  });
}

function inUrls(text: string): string[] {
  const inForm = new URLSearchParams({ '': text }).toString().slice(1);
  const wellFormed = Buffer.from(text).toString();
  const escaped = [inForm, encodeURIComponent(wellFormed), encodeURI(wellFormed)];
  return [...escaped, ...escaped.map((spelling) => spelling.replace(/%../g, (byte) => byte.toLowerCase()))];
}

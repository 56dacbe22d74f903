import type { Bridge, RelayContext, Skill } from '../agent/skill.js';
import { type Card, skillsOf } from '../clients/a2a/card.js';
import type { Manifest, Peer } from '../contract.js';
import { published } from './json-schema.js';

interface Settings extends Omit<Peer, 'protocol'> {
  /** As `hireable lock` recorded it, so that starting needs no network. */
  readonly card: Card;
}

/** Leaves room for a gateway's prefix within the 64 characters that models allow. */
const MAX_NAME_LENGTH = 40;

/** Offers the skills of an A2A service as our own. They are durable, as its tasks are. */
export default function ({ url, auth, card }: Settings, { description }: Manifest): Bridge {
  const service: Peer = { protocol: 'a2a', url, auth };
  const listed = skillsOf(card);
  const offered = listed.length > 0 ? listed : skillsOf({ ...card, skills: [{ id: 'ask', description }] });

  const skills = new Map<string, Skill>();
  for (const { name: id, description, inputSchema } of offered) {
    const target = { service, id, takesText: 'required' in inputSchema };
    skills.set(freeName(id, skills), {
      description,
      input: published(inputSchema),
      durable: true,
      run: async (input, ctx: RelayContext) => (await import('./a2a/forward.js')).forward(target, input, ctx),
    });
  }
  return { skills: Object.fromEntries(skills) };
}

/** A skill's id may be any text, and a tool's name may not. */
function freeName(id: string, taken: ReadonlyMap<string, unknown>): string {
  const base = id.replace(/[^\w-]+/g, '_').slice(0, MAX_NAME_LENGTH) || 'skill';
  let name = base;
  for (let suffix = 2; taken.has(name); suffix++) name = `${base}_${suffix}`;
  return name;
}

export interface Step {
  readonly text: string;
  /** Marketplace offers no way to take it back. */
  readonly permanent?: boolean;
}

/** One thing that buyers of the last release would notice. */
export interface BuyerChange {
  readonly text: string;
  /** A caller or deployment that works now may stop working. */
  readonly breaking: boolean;
}

export interface Proposal {
  readonly title: string;
  /** What would be done on Marketplace. None, if it has all been done. */
  readonly steps: readonly Step[];
  readonly changes?: { readonly since: string; readonly list: readonly BuyerChange[] };
  readonly notes: readonly string[];
}

/** Making a plan only reads. `perform` is all that writes, and may be run again after a kill. */
export interface Plan<Result> extends Proposal {
  perform(): Promise<Result>;
}

export function describeProposal({ title, steps, changes, notes }: Proposal): string {
  const numbered = steps.map(
    ({ text, permanent }, at) => `  ${at + 1}. ${text}${permanent ? ' (cannot be undone)' : ''}`,
  );
  const sections = [title, numbered.join('\n') || '  Marketplace has all of it already.'];
  if (changes) {
    const lines = changes.list
      .toSorted((a, b) => Number(b.breaking) - Number(a.breaking))
      .map(({ text, breaking }) => `  ${breaking ? 'BREAKING' : '        '}  ${text}`);
    sections.push(
      `For buyers of ${changes.since}:\n${lines.join('\n') || '  No skill, setting or permission changes.'}`,
    );
  }
  return [...sections, ...notes].join('\n\n');
}

import { HireableError } from '../util/errors.js';

const NO_ACCESS = 'Check its permissions, or choose another folder with --out or HIREABLE_CACHE.';
// A failed write does not name its file.
const NO_SPACE =
  'Free some space for the output, the cache (HIREABLE_CACHE, else ~/.cache/hireable) and temporary files (TMPDIR).';
const NOT_A_FOLDER = 'A file is where a folder is needed. Move it, or choose another path.';
const NOT_A_FILE = 'A folder is where a file is needed. Move it, or choose another path.';

const FIXES: Readonly<Record<string, string>> = {
  ENOSPC: NO_SPACE,
  EDQUOT: NO_SPACE,
  EACCES: NO_ACCESS,
  EPERM: NO_ACCESS,
  EROFS: NO_ACCESS,
  ENOTDIR: NOT_A_FOLDER,
  EEXIST: NOT_A_FOLDER,
  EISDIR: NOT_A_FILE,
  ERR_FS_EISDIR: NOT_A_FILE,
  ENAMETOOLONG: 'Choose a shorter path.',
  ELOOP: 'A symbolic link points to itself. Remove it, or choose another path.',
};

/** Explains a failure that the user can fix. Any other is our bug, and is rethrown with its stack. */
export function explainError(error: unknown): HireableError {
  if (error instanceof HireableError) return error;
  const { code = '', message, name } = error as NodeJS.ErrnoException;
  if (name === 'ExitPromptError') return new HireableError('Cancelled.');
  if (FIXES[code]) return new HireableError(`${message}\n${FIXES[code]}`);
  if (code.endsWith('MODULE_NOT_FOUND') && /'(aws-cdk-lib|constructs)['/]/.test(message)) {
    return new HireableError('This command needs CDK. Run: npm install --save-dev aws-cdk aws-cdk-lib constructs');
  }
  throw error;
}

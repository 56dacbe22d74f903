import { HireableError } from '../errors.js';

const NO_ACCESS = 'Check its permissions, or choose another folder with --out or HIREABLE_CACHE.';
const NO_SPACE = 'Free some space and run the command again.';
const NOT_A_FOLDER = 'A file is where a folder is needed. Move it, or choose another path.';

const FIXES: Readonly<Record<string, string>> = {
  ENOSPC: NO_SPACE,
  EDQUOT: NO_SPACE,
  EACCES: NO_ACCESS,
  EPERM: NO_ACCESS,
  EROFS: NO_ACCESS,
  ENOTDIR: NOT_A_FOLDER,
  EEXIST: NOT_A_FOLDER,
};

/** Words a failure that the user can mend. Any other is a bug of ours, and is thrown on with its stack. */
export function explained(error: unknown): HireableError {
  if (error instanceof HireableError) return error;
  const { code = '', message, name } = error as NodeJS.ErrnoException;
  if (name === 'ExitPromptError') return new HireableError('Cancelled.');
  if (FIXES[code]) return new HireableError(`${message}\n${FIXES[code]}`);
  if (code === 'ERR_MODULE_NOT_FOUND' && /'(aws-cdk-lib|constructs)'/.test(message)) {
    return new HireableError('This command needs CDK. Run: npm install --save-dev aws-cdk aws-cdk-lib constructs');
  }
  throw error;
}

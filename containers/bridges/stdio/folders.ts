import * as fs from 'node:fs';
import { cp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, posix } from 'node:path';
import { logError } from '../../core/log.js';
import { fieldsOf } from '../../shared/json.js';
import { escapeRegExp } from '../../shared/regexp.js';

/** Where one owner's child may write. */
export interface OwnFolders {
  /** Empty at first. */
  readonly home: string;
  /** The app's folder, or a copy of it. */
  readonly app: string;
  readonly remove: () => Promise<void>;
}

/** Keeps the files of different owners apart. The first owner works in the app's folder, and each later one in a copy. */
export class Folders {
  readonly #app = process.cwd();
  readonly #root = fs.mkdtempSync(join(fs.realpathSync(tmpdir()), 'stdio-'));
  readonly #original = join(this.#root, 'original');
  readonly #entry: string;
  #owners = 0;

  /** `entry` is the server's file, as a POSIX path from the app's folder. */
  constructor(entry: string) {
    this.#entry = entry;
  }

  /** Saves the app's folder for later owners. Call it before the first owner's first request. */
  saveOriginal(): void {
    this.#save('.');
  }

  async create(): Promise<OwnFolders> {
    const dir = join(this.#root, String(++this.#owners));
    const home = join(dir, 'home');
    fs.mkdirSync(home, { recursive: true });
    // On a developer's machine, the AWS SDKs look here for profiles and sign-ins.
    const aws = process.env.HOME && join(process.env.HOME, '.aws');
    if (aws && fs.existsSync(aws)) fs.symlinkSync(aws, join(home, '.aws'), 'junction');
    const app = this.#owners === 1 ? this.#app : join(dir, 'app');
    if (app !== this.#app) await cp(this.#original, app, { recursive: true, mode: fs.constants.COPYFILE_FICLONE });
    return { home, app, remove: () => remove(dir) };
  }

  remove(): Promise<void> {
    return remove(this.#root);
  }

  /** Packages other than the server's own are linked. */
  #save(path: string): void {
    const [source, target] = [join(this.#app, path), join(this.#original, path)];
    const leadsToEntry = `${this.#entry}/`.startsWith(`${path}/`);
    const isOwn =
      !/node_modules$|^site-packages$/.test(path) && [undefined, packageOf(this.#entry)].includes(packageOf(path));
    try {
      const stats = leadsToEntry ? fs.statSync(source) : isOwn && fs.lstatSync(source);
      if (stats && stats.isDirectory()) {
        fs.mkdirSync(target);
        for (const name of fs.readdirSync(source)) this.#save(posix.join(path, name));
      } else if (stats && stats.isFile()) {
        fs.copyFileSync(source, target, fs.constants.COPYFILE_FICLONE);
      } else {
        fs.symlinkSync(source, target, 'junction');
      }
    } catch (error) {
      // The first child is starting meanwhile, and may remove a file.
      if (fieldsOf(error).code !== 'ENOENT') throw error;
    }
  }
}

/**
 * What a server lists is shown to every caller, and recorded for buyers. So a text that names the first child's home gets
 * `~`, which is each caller's own, and one that names this machine's folders gets the image's. Such a default is left out.
 */
export function withoutOwnFolders<Listed>(listed: Listed): Listed {
  const tmp = `(?:${escapeRegExp(fs.realpathSync(tmpdir()))}|${escapeRegExp(tmpdir())})`;
  const own = new RegExp(
    `(?<![\\w.-])(?:(${tmp}.stdio-\\w+.\\d+.home)|(${escapeRegExp(process.cwd())})|${tmp})(?![\\w-])`,
    'g',
  );
  return JSON.parse(JSON.stringify(listed), (key, value: unknown) => {
    if (typeof value !== 'string' || !/^(description|title|instructions|default)$/.test(key)) return value;
    const text = value.replace(own, (_, home, app) => (home ? '~' : app ? '/app' : '/tmp'));
    return key === 'default' && text !== value ? undefined : text;
  });
}

function packageOf(path: string): string | undefined {
  return /^(.*\/)?node_modules\/(@[^/]+\/)?[^/]+|^site-packages\/[^/]+/.exec(path)?.[0];
}

function remove(dir: string): Promise<void> {
  return rm(dir, { recursive: true, force: true, maxRetries: 3 }).catch((error: unknown) =>
    logError("The stdio server's files could not be removed", error),
  );
}

export const APP_DIR = '/app';
/** Numeric, because AgentCore cannot mount an image with a named user and over 53 layers. */
export const APP_UID = 1000;

/** What a product adds to the configuration of its base. */
export interface ImageSettings {
  readonly env: Readonly<Record<string, string>>;
  readonly ports: readonly number[];
  readonly labels: Readonly<Record<string, string>>;
  /** A command that the image starts in place of Node's, which follows as its arguments. */
  readonly starter?: readonly string[];
}

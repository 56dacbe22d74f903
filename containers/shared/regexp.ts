/** A pattern that matches just `text`, in JavaScript and in the Go of esbuild's filters. */
export function escapeRegExp(text: string): string {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
}

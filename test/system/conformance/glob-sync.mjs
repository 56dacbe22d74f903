// The suite imports fs.globSync, which Node 20 lacks, for a command that is not run here.
import { register } from 'node:module';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) register(import.meta.url);

export function resolve(specifier, context, next) {
  if (specifier !== 'fs' || !context.parentURL?.includes('/conformance/dist/')) return next(specifier, context);
  const shim = "export * from 'node:fs'; export { default } from 'node:fs'; export const globSync = undefined;";
  return { url: `data:text/javascript,${shim}`, shortCircuit: true };
}

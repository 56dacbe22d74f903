// The one bundle of these in an image. The bundler points every import of this folder at it.
export * from './child-output.js';
export * from './errors.js';
export * from './ids.js';
export * from './log.js';
export * from './mask.js';
export * from './tracing.js';

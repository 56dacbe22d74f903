import { context, propagation, trace } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { CompositePropagator, W3CBaggagePropagator, W3CTraceContextPropagator } from '@opentelemetry/core';
import { AWSXRayPropagator } from '@opentelemetry/propagator-aws-xray';
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources';
import { AlwaysOnSampler, BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import { maskOutput } from '../core/log.js';
import { tracing } from '../core/tracing.js';
import { ENV, type Manifest } from '../shared/contract.js';
import { Delivery } from './delivery.js';
import { traceOutgoingRequests } from './outgoing.js';
import { redaction } from './redaction.js';
import { RunTracer, requestProcessor } from './tracer.js';

/** Call it before the seller's code loads: a tracer that was asked for earlier would stay silent. */
export function startTracing({ name, version, env }: Manifest): RunTracer {
  const setting = process.env[ENV.tracing];
  const isDeclared = Object.keys(env).some((variable) => variable.startsWith('OTEL_EXPORTER_'));
  const delivery = new Delivery(setting === 'xray', isDeclared);
  // AgentCore names the service, its endpoint and its log group in OTEL_RESOURCE_ATTRIBUTES.
  const resource = defaultResource()
    .merge(
      resourceFromAttributes({ 'service.name': name, 'service.version': version, 'aws.service.type': 'gen_ai_agent' }),
    )
    .merge(detectResources({ detectors: [envDetector] }));
  // As AWS's distribution does for agents, since the platform may mark a call as not sampled.
  const sampling = setting && !process.env.OTEL_TRACES_SAMPLER && { sampler: new AlwaysOnSampler() };
  const spanProcessors = [redaction, requestProcessor, ...delivery.processors];

  trace.setGlobalTracerProvider(new BasicTracerProvider({ resource, spanProcessors, ...sampling }));
  context.setGlobalContextManager(new AsyncLocalStorageContextManager());
  // Of two that find a parent, the later wins.
  const propagators = [new AWSXRayPropagator(), new W3CTraceContextPropagator(), new W3CBaggagePropagator()];
  propagation.setGlobalPropagator(new CompositePropagator({ propagators }));
  // The seller's bundle has its own copy of the API, which would ignore all this if it were of a later minor version.
  Reflect.get(globalThis, Symbol.for('opentelemetry.js.api.1')).version = '1.999.0';

  const tracer = new RunTracer(name, delivery, setting === 'log');
  traceOutgoingRequests(tracer);
  maskOutput();
  return (tracing.tracer = tracer);
}

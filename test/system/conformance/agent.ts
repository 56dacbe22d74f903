import { setTimeout as delay } from 'node:timers/promises';
import { type Attachment, defineAgent, type Schema, SkillError, skill } from 'hireable/agent';
import * as z from 'zod';

const none = z.object({});
const name = z.object({ name: z.string() });
const confirmation = z.looseObject({ ok: z.boolean().optional() });
const image = { mediaType: 'image/png', base64: Buffer.from('\x89PNG\r\n\x1a\n', 'latin1').toString('base64') };
const resource = { mediaType: 'text/plain', url: 'test://embedded-resource', text: 'An embedded resource.' };

const returning = (text: string | undefined, ...attachments: Attachment[]) =>
  skill({
    description: 'Returns fixed content.',
    input: none,
    run(_, { attach }) {
      attachments.forEach(attach);
      return text;
    },
  });

const asking = (questions: Record<string, Schema>, durable = false) =>
  skill({
    description: 'Asks its questions in turn, and returns the answers.',
    input: z.object({ message: z.string().default('Please answer.') }),
    questions,
    durable,
    async run({ message }, { ask }) {
      const answers = [];
      for (const question of Object.keys(questions)) answers.push(await ask(question, message));
      return `state-ok ${JSON.stringify(answers)}`;
    },
  });

const askingAtOnce = (durable: boolean, ...names: string[]) =>
  skill({
    description: 'Starts its work, then asks all its questions together.',
    input: none,
    questions: Object.fromEntries(names.map((question) => [question, confirmation])),
    durable,
    run(_, { ask, progress }) {
      progress('Started');
      return Promise.all(names.map((question) => ask(question, 'Go on?')));
    },
  });

const failing = (error: Error, options = {}) =>
  skill({ description: 'Fails.', input: none, ...options, run: () => Promise.reject(error) });

const titled = (...values: string[]) => values.map((value) => ({ const: value, title: value.toUpperCase() }));
const options = z.enum(['option1', 'option2', 'option3']);

export default defineAgent({
  skills: {
    test_simple_text: returning('This is a simple text response for testing.'),
    test_logging_tool: returning('Nothing is logged.'),
    test_image_content: returning(undefined, image),
    test_audio_content: returning(undefined, { mediaType: 'audio/wav', base64: 'UklGRg==' }),
    test_embedded_resource: returning(undefined, resource),
    test_multiple_content_types: returning('Several kinds of content:', image, resource),
    test_error_handling: failing(new SkillError('This tool always fails.')),
    test_tool_with_progress: skill({
      description: 'Reports progress.',
      input: none,
      run(_, { progress }) {
        for (const done of [0, 50, 100]) progress('Working', { done, total: 100 });
        return 'Done.';
      },
    }),

    test_elicitation: asking({ user: z.object({ username: z.string(), email: z.string() }) }),
    test_elicitation_sep1034_defaults: asking({
      person: z.object({
        name: z.string().default('John Doe'),
        age: z.int().default(30),
        score: z.number().default(95.5),
        status: z.enum(['active', 'inactive', 'pending']).default('active'),
        verified: z.boolean().default(true),
      }),
    }),
    test_elicitation_sep1330_enums: asking({
      choices: z.object({
        untitledSingle: options,
        titledSingle: z.string().meta({ oneOf: titled('value1', 'value2', 'value3') }),
        legacyEnum: z.enum(['opt1', 'opt2', 'opt3']).meta({ enumNames: ['One', 'Two', 'Three'] }),
        untitledMulti: z.array(options),
        titledMulti: z.array(z.any().meta({ anyOf: titled('value1', 'value2', 'value3') })),
      }),
    }),
    test_streaming_elicitation: asking({ user_name: name }),
    test_input_required_result_elicitation: asking({ user_name: name }),
    test_input_required_result_request_state: asking({ confirm: confirmation }),
    test_input_required_result_tampered_state: asking({ confirm: confirmation }),
    test_input_required_result_multi_round: asking({ step1: name, step2: z.object({ color: z.string() }) }),
    test_input_required_result_multiple_inputs: askingAtOnce(false, 'first', 'second', 'third'),

    greet: skill({ description: 'Greets.', input: name, run: (input) => `Hello, ${input.name}!` }),
    slow_compute: skill({
      description: 'Takes its time.',
      input: z.object({ seconds: z.number() }),
      durable: true,
      run: ({ seconds }, { signal }) => delay(seconds * 1000, 'Computed.', { signal }),
    }),
    failing_job: failing(new SkillError('The job failed.'), { durable: true, inline: false }),
    protocol_error_job: failing(new Error('A fault of the server.'), { durable: true }),
    confirm_delete: askingAtOnce(true, 'confirm'),
    multi_input: askingAtOnce(true, 'first', 'second'),
    test_tool_with_task: asking({ user_name: name }, true),
  },
});

import { Readable } from 'node:stream';
import { setTimeout } from 'node:timers/promises';
import { ToolMessage } from '@langchain/core/messages';
import { RunnableLambda } from '@langchain/core/runnables';
import {
  Annotation,
  Command,
  END,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  MessagesDeltaValue,
  Send,
  START,
  StateGraph,
  StateSchema,
  task,
} from '@langchain/langgraph';
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt';
import { BeforeToolCallEvent, tool } from '@strands-agents/sdk';
import { HumanInTheLoop } from '@strands-agents/sdk/vended-interventions/hitl';
import { testSkill } from 'hireable/agent';
import { fromLangGraph } from 'hireable/langgraph';
import { fromOpenAIAgents } from 'hireable/openai-agents';
import { fromStrands } from 'hireable/strands';
import { humanInTheLoopMiddleware, tool as langChainTool, piiMiddleware } from 'langchain';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { deltaOf } from '../../containers/runs/delta.js';
import { refund, support } from './desk.js';
import { startModel, TOKENS } from './model.js';

const { seen, env } = await startModel();
for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
afterAll(() => void vi.unstubAllEnvs());
afterEach(() => void vi.restoreAllMocks());

const aiSdk = await import('./ai-sdk/agent.js');
const agents = {
  Strands: await import('./strands/agent.js'),
  LangGraph: await import('./langgraph/agent.js'),
  'OpenAI Agents': await import('./openai-agents/agent.js'),
  'AI SDK 6': aiSdk,
  'AI SDK 7': { default: aiSdk.deskOn((await import('ai-7')) as any) },
};
const description = 'Answers.';
const sent = (role: string, text: string, attachments: object[] = []): any => ({ id: text, role, text, attachments });

describe.each(Object.entries(agents))('%s', (_, { default: { skills } }) => {
  const say = (message: string, options = {}) => testSkill(skills.support, { message }, options);

  test('reports a tool call without its result, and counts the tokens of each model call', async () => {
    const { output, text, progress, usage } = await say('look up');
    const [{ id, name, input }] = seen.calls;

    expect([output, text]).toEqual(['Done with shipped.', 'Let me see.\n\nDone with shipped.']);
    expect(progress.map(({ tool }) => tool)).toEqual([
      { id, name, input },
      { id, name, result: 'ended' },
    ]);
    expect(usage).toEqual({ input: 2 * TOKENS.input, output: 2 * TOKENS.output });
  });

  test('gives each of two calls its own answer, and goes on from there in the next turn', async () => {
    const approve = ({ message }) => message.includes(seen.calls[1].input.amount);
    const { questions, usage, state } = await say('refund both', { answers: { approve } });

    expect(questions).toHaveLength(2);
    expect(seen.effects).toEqual([seen.calls[1].input]);
    expect(usage).toEqual({ input: 2 * TOKENS.input, output: 2 * TOKENS.output });
    const next = await say('thanks', { conversation: { state } });
    expect([next.output, next.usage]).toEqual(['Heard refund both, thanks.', TOKENS]);
  });

  test('keeps a tool call and its result in the history', async () => {
    await say('thanks', { conversation: { state: (await say('look up')).state } });
    expect(seen.prompts.at(-1)?.turns.map(({ results }) => results.length)).toEqual([0, 0, 1, 0, 0]);
  });

  test('adds to its record only what is new in a turn', async () => {
    let state: unknown;
    for (const message of ['the first', 'refund', 'look up'])
      ({ state } = await say(message, { conversation: { state } }));
    const next = await say('refund', { conversation: { state } });

    expect(JSON.stringify(next.state)).toContain('the first');
    expect(JSON.stringify(deltaOf(JSON.stringify(state), JSON.stringify(next.state)))).not.toContain('the first');
  });

  test('fails when the reply is cut off', async () => {
    await expect(say('ramble')).rejects.toMatchObject({ code: 'incomplete' });
  });

  test('takes a declined approval as a no', async () => {
    expect((await say('refund')).output).toBe('Done with nothing.');
    expect(seen.effects).toEqual([]);
  });

  test('gives a structured result, and no text beside it', async () => {
    expect(await testSkill(skills.rate, { message: 'rate' })).toMatchObject({
      output: { stars: 4 },
      text: '',
      progress: [],
    });
  });

  test('passes files on, also a second of the same name, and refuses a URL', async () => {
    const base64 = btoa('%PDF');
    const files = [
      { mediaType: 'application/pdf', name: 'Q3 report_v2.pdf', base64 },
      { mediaType: 'image/png', base64: btoa('PNG') },
      { mediaType: 'text/plain', name: 'note', text: 'Urgent' },
    ];
    const messages = [sent('user', 'read', files)];
    const { state, output } = await say('read', { conversation: { messages } });
    await say('read', { conversation: { messages, state } });

    expect(output).toBe('Heard read\n\nnote:\nUrgent.');
    expect(seen.prompts[1].turns.flatMap((turn) => turn.files)).toEqual([base64, btoa('PNG'), base64, btoa('PNG')]);
    const linked = [sent('user', 'read', [{ mediaType: 'image/png', url: 'http://127.0.0.1:9/a.png' }])];
    await expect(say('read', { conversation: { messages: linked } })).rejects.toThrow('not its URL');
  });

  test('starts from the thread that a chat sends, less its greeting', async () => {
    const messages = [
      sent('assistant', 'Welcome'),
      sent('user', 'one'),
      sent('assistant', 'Noted'),
      sent('user', 'two'),
    ];
    expect((await say('two', { conversation: { messages } })).output).toBe('Heard one, two.');
  });

  test("fails with the model's error, and prints none of the conversation", async () => {
    const printers = [vi.spyOn(process.stdout, 'write'), vi.spyOn(console, 'error'), vi.spyOn(console, 'log')];
    await say('private');

    await expect(say('break')).rejects.toThrow('The model is broken');
    expect(JSON.stringify(printers.map(({ mock }) => mock.calls))).not.toMatch(/Heard|private|break/);
  });
});

test("a call that an AI SDK agent's own settings approve is made once, and nobody is asked", async () => {
  const ai: any = await import('ai-7');
  class ToolLoopAgent extends ai.ToolLoopAgent {
    constructor(settings: object) {
      super({ ...settings, toolApproval: { refund: 'approved' } });
    }
  }
  const { questions } = await testSkill(aiSdk.deskOn({ ...ai, ToolLoopAgent }).skills.support, { message: 'refund' });

  expect([questions, seen.effects]).toEqual([[], [seen.calls[0].input]]);
});

describe('an OpenAI agent', () => {
  const { desk, runner } = agents['OpenAI Agents'];
  const approve = ({ message }) => message.includes(seen.calls[2].input.amount);
  const say = (agent: any, message: string) =>
    testSkill(fromOpenAIAgents({ description, runner, agent }), { message }, { answers: { approve } });

  test('reports a handoff, and asks for the calls of the agent that took over', async () => {
    const { text, progress } = await say(desk({ name: 'Triage', tools: [], handoffs: [desk()] }), 'hand over');

    expect(text).toBe('One moment.\n\nDesk here.\n\nDone with nothing,paid.');
    expect(progress.slice(0, 2).map(({ message }) => message)).toEqual([
      'Calling transfer_to_Desk',
      'transfer_to_Desk ended',
    ]);
    expect(seen.effects).toEqual([seen.calls[2].input]);
  });

  test('asks for the calls of an agent that is its tool', async () => {
    const tools = [desk().asTool({ toolName: 'lookup', toolDescription: description, onStream() {} })];
    const { questions, progress } = await say(desk({ name: 'Outer', tools }), 'pass on refund both');

    expect([questions.length, progress.length, seen.effects]).toEqual([2, 2, [seen.calls[2].input]]);
  });
});

describe('a Strands agent', () => {
  test("asks the seller's own question with an interrupt of that name", async () => {
    const callback = (_, context) => refund.run({ iban: context.interrupt({ name: 'iban', reason: 'Where to?' }) });
    const tools = [tool({ name: 'refund', description, inputSchema: refund.schema, callback })];
    const questions = { reason: z.string(), iban: z.string() };
    const asking = fromStrands({
      description,
      questions,
      showToolResults: true,
      agent: () => agents.Strands.desk({ tools }),
    });
    const result = await testSkill(asking, { message: 'refund' }, { answers: { iban: 'DE1' } });

    expect(result.questions).toMatchObject([{ name: 'iban', message: 'Where to?' }]);
    expect(result.progress.at(-1)?.tool?.result).toBe('paid');
    expect(seen.effects).toEqual([{ iban: 'DE1' }]);
  });

  test('counts the tokens of an agent that is its tool, and keeps that quiet', async () => {
    const print = vi.spyOn(process.stdout, 'write');
    const outer = (inner: any) =>
      fromStrands({ ...support, agent: () => agents.Strands.desk({ tools: [inner().asTool({ name: 'lookup' })] }) });

    expect((await testSkill(outer(agents.Strands.desk), { message: 'pass on this' })).usage.input).toBe(
      3 * TOKENS.input,
    );
    expect(print).not.toHaveBeenCalled();
  });

  test.each([1, 2])('resumes the very calls of an agent that is a tool, %s deep', async (depth) => {
    const nested = (left: number) =>
      agents.Strands.desk(
        left ? { tools: [nested(left - 1).asTool({ name: 'lookup' })] } : { interventions: [new HumanInTheLoop()] },
      );
    const outer = fromStrands({ ...support, agent: () => nested(depth) });
    const approve = ({ message }) => message.includes(seen.calls.at(-1)?.input.amount);
    const message = `${'pass on '.repeat(depth)}refund both`;
    const { questions, output, usage, state } = await testSkill(outer, { message }, { answers: { approve } });

    expect([questions.length, seen.effects]).toEqual([2, [seen.calls.at(-1)?.input]]);
    expect([output, usage.input]).toEqual(['Done with paid.', 2 * (depth + 1) * TOKENS.input]);
    expect(JSON.stringify(state)).not.toContain('paused');
  });

  test('resumes an agent that is a tool while another call of it begins', async () => {
    const agent = () => {
      const inner = agents.Strands.desk({ interventions: [new HumanInTheLoop()] });
      const outer = agents.Strands.desk({ tools: [inner.asTool({ name: 'lookup' })] });
      outer.addHook(BeforeToolCallEvent, (event) => {
        if (event.toolUse.toolUseId === seen.calls[1].id) event.interrupt({ name: 'second' });
      });
      return outer;
    };
    const answers = { approve: true };
    const { output } = await testSkill(fromStrands({ description, agent }), { message: 'ask twice' }, { answers });

    expect([output, seen.effects]).toEqual(['Done with paid,paid.', seen.calls.slice(2).map(({ input }) => input)]);
  });

  test('goes on after an empty reply', async () => {
    const { support: chat } = agents.Strands.default.skills;
    const { state } = await testSkill(chat, { message: 'hush' });

    expect((await testSkill(chat, { message: 'go' }, { conversation: { state } })).output).toBe('Heard hush, go.');
  });

  test('is never shared', async () => {
    const one = agents.Strands.desk();
    const sharing = fromStrands({ description, agent: () => one });
    await testSkill(sharing, { message: 'mine' });

    await expect(testSkill(sharing, { message: 'yours' })).rejects.toThrow('makes a new Agent');
    expect(seen.prompts).toHaveLength(1);
    const outer = fromStrands({
      description,
      agent: () => agents.Strands.desk({ tools: [one.asTool({ name: 'lookup' })] }),
    });
    await expect(testSkill(outer, { message: 'yours' })).rejects.toThrow('each agent that is its tool');
  });
});

describe('a graph', () => {
  const oneNode = (node: any, options = {}, state: any = MessagesAnnotation) =>
    new StateGraph(state).addNode('work', node).addEdge(START, 'work').addEdge('work', END).compile(options);
  const reply = (content: unknown) => ({ messages: [{ role: 'assistant', content: JSON.stringify(content) }] });
  const run = (agent: any, answers = {}, options = {}) =>
    testSkill(fromLangGraph({ description, agent, ...options }), { message: 'go' }, { answers });

  test('gets a yes or no for each interrupt of a node, in a subgraph too', async () => {
    const asking = () => reply([interrupt('First?'), interrupt({ second: true })]);
    for (const graph of [oneNode(asking), oneNode(oneNode(asking))]) {
      const approve = ({ message }) => message !== 'First?';
      const { output, questions } = await run(graph, { approve }, { booleanInterrupts: true });
      expect([output, questions.map(({ message }) => message)]).toEqual([
        '[false,true]',
        ['First?', '{"second":true}'],
      ]);
    }
  });

  test('gets a declared answer only where the seller says so, and else a yes or no', async () => {
    const graph = oneNode(() =>
      reply([interrupt({ name: 'city' }), interrupt('And from where?'), interrupt('Book it?')]),
    );
    const questionOf = ({ name, message }) => name ?? (message.includes('where') ? 'city' : undefined);
    const { output } = await run(
      graph,
      { city: 'Oslo', approve: false },
      { questions: { city: z.string() }, questionOf, booleanInterrupts: true },
    );

    expect(output).toBe('["Oslo","Oslo",false]');
  });

  test.each([{ type: 'string', enum: ['pay', 'stop'] }, z.object({ action: z.string() })])(
    'is never given a yes or no that its responseSchema rules out (%#)',
    async (responseSchema: any) => {
      const graph = oneNode(() => reply(interrupt({ name: 'review' }, { responseSchema })));
      const approve = vi.fn<() => boolean>(() => false);
      await expect(run(graph, { approve })).rejects.toThrow('Declare its question under `questions`');
      expect(approve).not.toHaveBeenCalled();
    },
  );

  test('is not given a no that its code may take for a yes', async () => {
    const graph = oneNode(async () => reply(interrupt('Pay?').type === 'reject' || (await refund.run({ amount: 1 }))));

    await expect(run(graph, { approve: false })).rejects.toMatchObject({ code: 'declined' });
    expect(seen.effects).toEqual([]);
  });

  test('is given the answers that its responseSchema takes', async () => {
    const city = z.string();
    const graph = oneNode(() =>
      reply([
        interrupt({ name: 'city' }, { responseSchema: city }),
        interrupt('Book it?', { responseSchema: z.union([z.boolean(), z.string()]) }),
      ]),
    );
    expect((await run(graph, { city: 'Oslo', approve: false }, { questions: { city } })).output).toBe('["Oslo",false]');
  });

  test('has a thread of its own for each conversation and caller', async () => {
    const agent = oneNode((_, { configurable }) => reply(configurable.thread_id));
    const threadOf = async ([id, caller]: string[]) =>
      (
        await testSkill(
          fromLangGraph({ description, agent }),
          { message: 'go' },
          { conversation: { id }, caller: { id: caller } },
        )
      ).output;
    const threads = await Promise.all(
      [
        ['a', 'one'],
        ['a', 'one'],
        ['a', 'two'],
        ['b', 'one'],
      ].map(threadOf),
    );

    expect(threads.map((thread) => threads.indexOf(thread))).toEqual([0, 0, 2, 3]);
  });

  const { model } = agents.LangGraph.desk().options as any;
  const say = (agent: any, message: string, approve: any = true) =>
    testSkill(fromLangGraph({ ...support, agent, booleanInterrupts: true }), { message }, { answers: { approve } });
  const withTools = (tools: any[], options = {}) =>
    new StateGraph(MessagesAnnotation)
      .addNode('model', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
      .addNode('tools', new ToolNode(tools))
      .addEdge(START, 'model')
      .addConditionalEdges('model', toolsCondition)
      .addEdge('tools', 'model')
      .compile(options);

  test.each<[string, (messages: any) => Promise<any>]>([
    ['invoked', (messages) => model.invoke(messages)],
    [
      'streamed',
      async (messages) =>
        (await Readable.from(await model.stream(messages)).toArray()).reduce((all, one) => all.concat(one)),
    ],
    ['in a batch', async (messages) => (await model.batch([messages]))[0]],
    ['tried with retries', (messages) => model.withRetry().invoke(messages)],
    [
      'given settings of its own',
      (messages) => RunnableLambda.from((input) => model.invoke(input)).invoke(messages, { configurable: { a: 1 } }),
    ],
    [
      'asked for a structure',
      async (messages) =>
        (await model.withStructuredOutput(refund.schema, { name: 'refund', includeRaw: true }).invoke(messages)).raw,
    ],
    [
      'a fallback for one kind of error',
      (messages) =>
        model.invoke('break').catch((error) => {
          if (error.name !== 'Unknown' || error.$metadata.httpStatusCode !== 400) throw error;
          return model.invoke(messages);
        }),
    ],
    [
      'a fallback',
      (messages) =>
        RunnableLambda.from(() => model.invoke('break'))
          .withFallbacks([model])
          .invoke(messages),
    ],
  ])('acts on the very reply that was approved, where a node asks after its model was %s', async (_, call) => {
    const node = async ({ messages }) => {
      for (;;) {
        const { args } = (await call(messages)).tool_calls[0];
        if (interrupt(args)) return reply(await refund.run(args));
      }
    };
    const { questions, usage } = await say(oneNode(node), 'refund', () => seen.calls.length === 2);

    expect(questions.map(({ message }) => JSON.parse(message))).toEqual(seen.calls.map(({ input }) => input));
    expect([seen.effects, usage.input]).toEqual([[seen.calls[1].input], 2 * TOKENS.input]);
    expect(seen.prompts.filter(({ turns }) => turns[0].text === 'break').length).toBeLessThan(3);
  });

  test('gives each call its own ending and answer, in whatever order a node makes them', async () => {
    let passes = 0;
    const pay = langChainTool((input) => interrupt(input) && refund.run(input), refund);
    const node = async () => {
      const late = passes++ % 2;
      const work = async (amount: number) => {
        await setTimeout(amount === late ? 100 : 0);
        return [(await model.invoke(`order ${amount}`)).text, await pay.invoke({ amount })];
      };
      const ended = await Promise.allSettled([0, 1].map(work));
      for (const one of ended) if (one.status === 'rejected') throw one.reason;
      return reply(ended.map((one: any) => one.value));
    };
    const { output } = await say(oneNode(node), 'go', ({ message }) => message === '{"amount":0}');

    expect(JSON.parse(String(output))).toEqual([
      ['Heard order 0.', 'paid'],
      ['Heard order 1.', false],
    ]);
    expect([seen.prompts.length, seen.effects]).toEqual([2, [{ amount: 0 }]]);
  });

  test("does not take a call that follows an answer for another branch's", async () => {
    const asks = async () => interrupt('Go?') && (await model.invoke('first')).text;
    const waits = async () => (await model.invoke(await setTimeout(20, 'second'))).text;
    const node = async () => {
      const second = waits();
      return reply([await asks().finally(() => second), await second]);
    };
    const { output } = await say(oneNode(node), 'go');

    expect([output, seen.prompts.length]).toEqual(['["Heard first.","Heard second."]', 2]);
  });

  test('does not repeat a call whose prompt has the time in it', async () => {
    const node = async () => reply([(await model.invoke(`at ${performance.now()}`)).text, interrupt('Send?')]);
    await say(oneNode(node), 'go');

    expect(seen.prompts).toHaveLength(1);
  });

  test('remembers a call that a later pass did not get to', async () => {
    let passes = 0;
    const pay = langChainTool(refund.run, refund);
    const node = async () => {
      // As when a question beside the call comes first.
      if (++passes !== 2) await pay.invoke({ amount: 1 });
      return reply([interrupt('First?'), interrupt('Second?')]);
    };
    await say(oneNode(node), 'go');

    expect(seen.effects).toEqual([{ amount: 1 }]);
  });

  test("gives a node its model's chunks, so that it can stop early", async () => {
    const node = async () => {
      const words: string[] = [];
      for await (const { text } of await model.stream('one two STOP three')) {
        if (text.includes('STOP')) break;
        if (text) words.push(text);
      }
      return reply([words, interrupt(words)]);
    };
    const { output, questions } = await say(oneNode(node), 'go');

    expect([questions[0].message, output]).toEqual(['["Heard"," one"," two"]', '[["Heard"," one"," two"],true]']);
    expect(seen.prompts).toHaveLength(1);
  });

  test.each([
    [{ due: new Date(0) }],
    [{ wei: 10n }],
    [Buffer.from('PDF')],
    [[new Map([[1, Number.NaN]])]],
    [undefined],
  ])('gives a node the same result of a tool after an answer: %o', async (result) => {
    const work = vi.fn<any>(() => result);
    const results: unknown[] = [];
    const node = async () => {
      results.push(await langChainTool(work, refund).invoke({ amount: 1 }));
      return reply(interrupt('Sure?'));
    };
    await say(oneNode(node), 'go');

    expect([results, work.mock.calls.length]).toEqual([[result, result], 1]);
  });

  class Order {
    id = 1;
  }

  test.each([['messages'], [new Date(0)], [new Order()], [{ file: Buffer.from('PDF'), tags: new Set('a') }]])(
    'does not repeat a tool whose arguments have been through a checkpoint: %o',
    async (kept) => {
      const work = vi.fn<any>(() => 'sent');
      const send = langChainTool(work, { name: 'send', description, schema: z.object({ what: z.any() }) });
      const graph = new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, what: Annotation() }))
        .addNode('talk', withTools([langChainTool(refund.run, refund)]))
        .addNode('plan', ({ messages }) => ({ what: kept === 'messages' ? messages : kept }))
        .addNode('work', async ({ what }) => reply([await send.invoke({ what }), interrupt('Sure?')]))
        .addEdge(START, 'talk')
        .addEdge('talk', 'plan')
        .addEdge('plan', 'work')
        .compile();
      await say(graph, 'refund');

      expect(work).toHaveBeenCalledOnce();
    },
  );

  test.each([
    [1n, 2n],
    [new Set([1]), new Set([2])],
    [Buffer.alloc(99), Buffer.alloc(99).fill(1, 98)],
  ])('does not take a call for one with other arguments (%#)', async (...values) => {
    const work = vi.fn<any>(() => 'sent');
    const send = langChainTool(work, { name: 'send', description, schema: z.object({ what: z.any() }) });
    const node = async () => reply([await send.invoke({ what: values.shift() }), interrupt('Sure?')]);
    await say(oneNode(node), 'go');

    expect(work).toHaveBeenCalledTimes(2);
  });

  test('repeats a failure and a message that hold a bigint and a cycle', async () => {
    const receipt: any = { wei: 1n };
    receipt.all = new Set([receipt]);
    const fails = langChainTool(() => Promise.reject(Object.assign(new Error('No funds'), { receipt })), refund);
    const pays = langChainTool(() => ['paid', receipt], { ...refund, responseFormat: 'content_and_artifact' });
    const call = { type: 'tool_call', id: 'one', name: 'refund', args: { amount: 1 } } as const;
    const node = async () => {
      const failure = await fails.invoke({ amount: 1 }).catch((error) => error.message);
      return reply([failure, (await pays.invoke(call)).text, interrupt('Sure?')]);
    };

    expect((await say(oneNode(node), 'go')).output).toBe('["No funds","paid",true]');
  });

  test('gives each branch of a fan-out its own reply and answers', async () => {
    const work = async ({ branch }: any) => {
      const { args } = (await model.invoke('refund')).tool_calls[0];
      if (interrupt({ branch }) && interrupt({ branch, args })) await refund.run(args);
      return reply(branch);
    };
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('work', work)
      .addConditionalEdges(START, () => [0, 1, 2].map((branch) => new Send('work', { branch })))
      .compile();
    const { questions } = await say(graph, 'go', ({ message }) => !/"branch":(0}|1,)/.test(message));
    const approved = questions.map(({ message }) => JSON.parse(message)).find((one) => one.branch === 2 && one.args);

    expect([questions.length, seen.prompts.length, seen.effects]).toEqual([5, 3, [approved.args]]);
  });

  test('follows a handoff to the parent graph that had finished beside a call that asks', async () => {
    const settle = ({ amount }) =>
      amount === seen.calls[0].input.amount
        ? new Command({ graph: Command.PARENT, goto: 'other' })
        : interrupt('Pay?') && 'paid';
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('work', withTools([langChainTool(settle as any, refund)]), { ends: ['other'] })
      .addNode('other', () => reply('other'))
      .addEdge(START, 'work')
      .compile();

    expect((await say(graph, 'refund both')).output).toBe('"other"');
  });

  test('streams once what a node asks about, and asks about its last try', async () => {
    let tries = 0;
    const node = async ({ messages }) => {
      const said = await model.invoke([...messages.slice(0, -1), `try ${++tries}`]);
      if (tries === 1) throw new Error('Once more.');
      return { messages: interrupt(said.text) ? [said] : [] };
    };
    const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false };
    const graph = new StateGraph(MessagesAnnotation)
      .addNode('work', node, { retryPolicy })
      .addEdge(START, 'work')
      .compile();

    expect(await say(graph, 'go')).toMatchObject({
      questions: [{ message: 'Heard try 2.' }],
      output: 'Heard try 2.',
      text: 'Heard try 1.\n\nHeard try 2.',
    });
  });

  test.each([[0], [1], [0, 1]])(
    'gives each call of a ToolNode its own answer, and makes it once: %s %s',
    async (...approved) => {
      let calls = 0;
      const paying = async (input) => {
        // The calls come to their questions in another order each time, and one still pays while the other asks.
        await setTimeout([0, 10, 10, 0][calls++ % 4]);
        return interrupt(input) ? setTimeout(30, input).then(refund.run) : 'no';
      };
      const pay = langChainTool(paying, refund);
      for (const graph of [withTools([pay]), agents.LangGraph.desk({ tools: [pay] })]) {
        Object.assign(seen, { calls: [], effects: [] });
        const inputs = () => approved.map((index) => seen.calls[index].input);
        const { questions } = await say(graph, 'refund both', ({ message }) =>
          JSON.stringify(inputs()).includes(message),
        );

        expect([questions.length, new Set(seen.effects)]).toEqual([2, new Set(inputs())]);
        expect(seen.effects).toHaveLength(approved.length);
      }
    },
  );

  test('gives each call of a ToolNode the results of its own tasks', async () => {
    const quote = task('quote', async ({ amount }) => ({ amount, nonce: Math.random() }));
    const paying = async (input) => {
      const quoted = await quote(input);
      return interrupt(quoted) && refund.run(quoted);
    };
    const { questions } = await say(withTools([langChainTool(paying, refund)]), 'refund both');

    expect([questions.length, seen.effects]).toEqual([2, questions.map(({ message }) => JSON.parse(message))]);
  });

  test('follows the command of a tool that had finished beside one that asks', async () => {
    const settle = ({ amount }, { toolCall }) => {
      const content = amount === seen.calls[0].input.amount ? 'shipped' : interrupt('Pay?') && 'paid';
      return new Command({ update: { messages: [new ToolMessage({ tool_call_id: toolCall.id, content })] } });
    };
    expect((await say(withTools([langChainTool(settle as any, refund)]), 'refund both')).output).toBe(
      'Done with shipped,paid.',
    );
  });

  test('asks for an agent within a tool, and keeps quiet what that or a model there says', async () => {
    const inner = agents.LangGraph.desk({ middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true } })] });
    const delegate = async ({ input }) => {
      await model.invoke('aside');
      const { messages } = await inner.invoke({ messages: [{ role: 'user', content: input }] });
      return interrupt('Tell them?') ? 'told' : messages.at(-1)?.text;
    };
    const tools = [langChainTool(delegate, { name: 'lookup', description, schema: z.object({ input: z.string() }) })];
    for (const graph of [withTools(tools), agents.LangGraph.desk({ tools })]) {
      Object.assign(seen, { calls: [], effects: [] });
      const { text, progress } = await say(graph, 'pass on refund', ({ message }) => message.startsWith('Allow'));

      expect([text, progress.length, seen.effects]).toEqual(['Done with paid.', 2, [seen.calls[1].input]]);
    }
  });

  test('does not repeat an agent or a task that had finished in the node that asks', async () => {
    const node = async ({ messages }) => {
      const worked = await agents.LangGraph.desk().invoke({ messages });
      const note = await task('note', () => model.invoke('noted'))();
      return { messages: interrupt('Send?') ? [...worked.messages, note] : [] };
    };
    const { text, progress } = await say(oneNode(node), 'refund');

    expect([text, progress.length]).toEqual(['Done with paid.\n\nHeard noted.', 2]);
    expect([seen.prompts.length, seen.effects]).toEqual([3, [seen.calls[0].input]]);
  });

  test('lets an agent within a tool keep its own history, and keeps it quiet', async () => {
    const inner = agents.LangGraph.desk({ checkpointer: true });
    const delegate = ({ input }) =>
      inner.invoke({ messages: [{ role: 'user', content: input }] }).then(() => 'shipped');
    const tools = [langChainTool(delegate, { name: 'lookup', description, schema: z.object({ input: z.string() }) })];
    const chat = fromLangGraph({ description, agent: agents.LangGraph.desk({ tools }) });
    const { state } = await testSkill(chat, { message: 'pass on one' });
    const { text } = await testSkill(chat, { message: 'pass on two' }, { conversation: { state } });

    expect(text).toBe('Done with shipped.');
    expect(seen.prompts.at(-2)?.turns.map((turn) => turn.text)).toEqual(['one', 'Heard one.', 'two']);
  });

  test('rebuilds a history that is kept as deltas', async () => {
    const work = async ({ messages }) => ({ messages: [await model.invoke(messages), ...(interrupt('Sure?') && [])] });
    const chat = fromLangGraph({
      description,
      agent: oneNode(work, {}, new StateSchema({ messages: MessagesDeltaValue })),
    });
    let last: any;
    for (const message of ['one', 'two', 'three'])
      last = await testSkill(chat, { message }, { conversation: { state: last?.state }, answers: { approve: true } });

    expect(last.output).toBe('Heard one, two, three.');
  });

  test('shows the call that waits at the breakpoint of a subgraph', async () => {
    const graph = oneNode(withTools([langChainTool(refund.run, refund)], { interruptBefore: ['tools'] }));
    const { questions } = await say(graph, 'refund');

    expect(questions.map(({ message }) => message)).toEqual([expect.stringContaining(String(seen.effects[0].amount))]);
  });

  test('stops at a breakpoint after its model, and leaves its own checkpointer alone', async () => {
    const checkpointer = new MemorySaver();
    const graph = withTools([langChainTool(refund.run, refund)], { checkpointer, interruptAfter: ['model'] });
    const { output, questions } = await say(graph, 'refund');

    expect([output, questions.length, seen.effects]).toEqual(['Done with paid.', 1, [seen.calls[0].input]]);
    expect(checkpointer.storage).toEqual({});
  });

  test('keeps one copy of its history, however often a subgraph has paused', async () => {
    const chat = fromLangGraph({ description, agent: oneNode(oneNode(() => reply(interrupt('Sure?')))) });
    let state: unknown;
    for (const message of ['the first', 'the second', 'the third'])
      ({ state } = await testSkill(chat, { message }, { conversation: { state }, answers: { approve: true } }));

    expect(JSON.stringify(state).match(/the first|the third/g)).toEqual(['the first', 'the third']);
  });

  test.each(['hush', 'refund'])(
    'goes on after a turn that ended on an empty reply or an open call: %s',
    async (message) => {
      const chat = fromLangGraph({
        description,
        agent: oneNode(async ({ messages }) => ({ messages: [await model.invoke(messages)] })),
      });
      const { state } = await testSkill(chat, { message });

      expect((await testSkill(chat, { message: 'go' }, { conversation: { state } })).output).toMatch(/^Heard|^Done/);
    },
  );

  test('streams nothing that its middleware redacts', async () => {
    const agent = agents.LangGraph.desk({
      middleware: [piiMiddleware('email', { strategy: 'redact', applyToOutput: true })],
    });
    const { output, text } = await testSkill(fromLangGraph({ description, agent }), { message: 'mail' });

    expect([output, text]).toEqual(['Write to [REDACTED_EMAIL]', '']);
  });

  test('streams a reply that a tool gave, after what the model said', async () => {
    const direct = langChainTool(() => 'shipped', {
      name: 'lookup',
      description,
      schema: z.object({}),
      returnDirect: true,
    });
    const agent = agents.LangGraph.desk({ tools: [direct] });

    expect((await testSkill(fromLangGraph({ description, agent }), { message: 'look up' })).text).toBe(
      'Let me see.\n\nshipped',
    );
  });

  test('passes a breakpoint only when the caller agrees', async () => {
    const work = vi.fn<any>(() => reply('worked'));
    const graph = oneNode(work, { interruptBefore: ['work'] });

    await expect(run(graph, { approve: false })).rejects.toMatchObject({ code: 'declined' });
    expect(work).not.toHaveBeenCalled();
    expect((await run(graph, { approve: true })).output).toBe('"worked"');
  });

  test('asks for each call when the middleware interrupts for each', async () => {
    const middleware = [humanInTheLoopMiddleware({ interruptOn: { refund: true }, interruptMode: 'per_call' })];
    const agent = agents.LangGraph.desk({ middleware });
    const approve = ({ message }) => message.includes(seen.calls[0].input.amount);
    await testSkill(fromLangGraph({ description, agent }), { message: 'refund both' }, { answers: { approve } });
    expect(seen.effects).toEqual([seen.calls[0].input]);
  });

  test('must have a place for the message', async () => {
    const graph = oneNode(() => ({ topic: 'none' }), {}, Annotation.Root({ topic: Annotation() }));
    await expect(run(graph)).rejects.toThrow('"messages"');
  });
});

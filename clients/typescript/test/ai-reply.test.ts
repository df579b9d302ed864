import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test } from "node:test";

import { generateText, NoObjectGeneratedError, Output, ToolLoopAgent } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { z } from "zod";

import { withHandoffs } from "../src/ai.ts";
import { Handoffd, type Outcome } from "../src/index.ts";
import { DEFAULT_NOTICE, NOTICE, packet, startShop } from "./fixtures.ts";

const shop = await startShop();
after(shop.stop);
const handoffd = new Handoffd({ url: shop.url, key: shop.key });

type Generated = Awaited<ReturnType<MockLanguageModelV4["doGenerate"]>>;

const REPLY = "Your order ships today.";
const PARTIAL_REPLY = "We will refund you if";
const ANSWER_JSON = JSON.stringify({ reply: REPLY, internalNote: "Suspected fraud." });
const schema = z.object({ reply: z.string(), internalNote: z.string() });
const output = Output.object({ schema });
const prompt = "Refund me.";
const providerCall: Generated["content"] = [
  { type: "tool-call", toolCallId: "1", toolName: "search", input: "{}", providerExecuted: true, dynamic: true },
  { type: "tool-result", toolCallId: "1", toolName: "search", result: "shipped", dynamic: true },
];

function createCase(text: string, unified: Generated["finishReason"]["unified"] = "stop", raw?: string, parts: Generated["content"] = []) {
  const usage = { inputTokens: {}, outputTokens: {} } as Generated["usage"];
  const content: Generated["content"] = [...parts, { type: "text", text }];
  const model = new MockLanguageModelV4({ doGenerate: { content, finishReason: { unified, raw }, usage, warnings: [] } });
  const ticketId = `relay-${randomUUID()}`;
  const getReceived = () => shop.received(ticketId);

  async function expectGiveUp(outcome: Outcome, detail: string) {
    assert.deepEqual(await getReceived(), [DEFAULT_NOTICE]);
    assert.ok(outcome.kind === "gave_up");
    assert.match(outcome.ticket.handoff?.give_up?.detail ?? "", new RegExp(detail));
  }

  return { model, incoming: { ticketId, message: prompt }, getReceived, expectGiveUp };
}

for (const reason of ["length", "content-filter", "error", "other", "tool-calls"] as const) {
  test(`text with the finish reason ${reason} gives up`, async () => {
    const { model, incoming, expectGiveUp } = createCase(PARTIAL_REPLY, reason);
    await expectGiveUp(await withHandoffs(handoffd, incoming, () => generateText({ model, prompt })), reason);
  });

  for (const text of [ANSWER_JSON, ANSWER_JSON.slice(0, 20)]) {
    test(`${String(text.length)} characters of structured output with the finish reason ${reason} give up`, async () => {
      const { model, incoming, expectGiveUp } = createCase(text, reason);
      const generate = () => generateText({ model, prompt, output });
      await expectGiveUp(await withHandoffs(handoffd, incoming, generate, { toText: ({ reply }) => reply }), reason);
    });
  }
}

test("a paused turn that the provider reports as stop gives up", async () => {
  const { model, incoming, expectGiveUp } = createCase("Let me search.", "stop", "pause_turn");
  await expectGiveUp(await withHandoffs(handoffd, incoming, () => generateText({ model, prompt })), "pause_turn");
});

test("toText selects the reply from an agent's structured output", async () => {
  const { model, incoming, getReceived } = createCase(ANSWER_JSON);
  await withHandoffs(
    handoffd,
    incoming,
    ({ transfers, stop }) => new ToolLoopAgent({ model, output, tools: transfers, stopWhen: stop }).generate({ prompt }),
    { toText: ({ reply }) => reply },
  );
  assert.deepEqual(await getReceived(), [REPLY]);
});

for (const [specification, text] of [
  [output, ANSWER_JSON],
  [Output.array({ element: schema }), `{"elements": [${ANSWER_JSON}]}`],
  [Output.choice({ options: ["fraud"] }), `{"result": "fraud"}`],
  [Output.json(), ANSWER_JSON],
] as const) {
  test(`Output.${specification.name} without toText throws, and sends nothing`, async () => {
    const { model, incoming, getReceived } = createCase(text);
    const outcome = withHandoffs(handoffd, incoming, () => generateText({ model, prompt, output: specification }));
    await assert.rejects(outcome, { name: "TypeError", message: /toText/ });
    assert.deepEqual(await getReceived(), []);
  });
}

test("a toText that returns no string throws", async () => {
  const { model, incoming, getReceived } = createCase(ANSWER_JSON);
  const generate = () => generateText({ model, prompt, output });
  await assert.rejects(withHandoffs(handoffd, incoming, generate, { toText: (answer) => answer as never }), /must return a string/);
  assert.deepEqual(await getReceived(), []);
});

test("structured output that the SDK did not parse gives up", async () => {
  const { model, incoming, expectGiveUp } = createCase(ANSWER_JSON, "tool-calls", undefined, providerCall);
  await expectGiveUp(await withHandoffs(handoffd, incoming, () => generateText({ model, prompt, output })), "JSON");
});

test("complete output that violates the schema throws the SDK's error", async () => {
  const { model, incoming, getReceived } = createCase("{}");
  const outcome = withHandoffs(handoffd, incoming, () => generateText({ model, prompt, output }), { toText: ({ reply }) => reply });
  await assert.rejects(outcome, (error) => NoObjectGeneratedError.isInstance(error));
  assert.deepEqual(await getReceived(), []);
});

test("a call with structured output can hand off", async () => {
  const input = JSON.stringify({ packet });
  const { model, incoming, getReceived } = createCase("", "tool-calls", undefined, [
    { type: "tool-call", toolCallId: "1", toolName: "transfer_to_big_refunds", input },
  ]);
  await withHandoffs(handoffd, incoming, ({ transfers, stop }) => generateText({ model, prompt, output, tools: transfers, stopWhen: stop }), {
    toText: ({ reply }) => reply,
  });
  assert.deepEqual(await getReceived(), [NOTICE]);
});

for (const [name, text, reason, parts] of [
  ["text that happens to be JSON", `{"theme": "dark"}`, "stop", []],
  ["text after a provider-executed tool call", REPLY, "tool-calls", providerCall],
] as const) {
  test(`${name} is sent`, async () => {
    const { model, incoming, getReceived } = createCase(text, reason, undefined, [...parts]);
    await withHandoffs(handoffd, incoming, () => generateText({ model, prompt }));
    assert.deepEqual(await getReceived(), [text]);
  });
}

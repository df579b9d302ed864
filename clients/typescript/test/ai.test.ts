import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test } from "node:test";

import { generateText, isStepCount, jsonSchema, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";

import { withHandoffs } from "../src/ai.ts";
import { Handoffd, type Incoming, type Send, type Ticket, UnavailableError } from "../src/index.ts";
import { DEFAULT_NOTICE, NOTICE, packet, startShop, vaguePacket } from "./fixtures.ts";

const shop = await startShop();
after(shop.stop);

type Generated = Awaited<ReturnType<MockLanguageModelV4["doGenerate"]>>;
type Content = Generated["content"];
type Step = Content | (() => Promise<Content>);

const say = (text: string): Content => [{ type: "text", text }];
const call = (toolName: string, input: object | string): Content => [
  { type: "tool-call", toolCallId: randomUUID(), toolName, input: typeof input === "string" ? input : JSON.stringify(input) },
];
const TRANSFER = "transfer_to_big_refunds";
const good = call(TRANSFER, { packet });
const vague = call(TRANSFER, { packet: vaguePacket });
const meanwhile = (event: () => Promise<unknown>, content: Content) => () => event().then(() => content);
const lookup = tool({ inputSchema: jsonSchema({ type: "object" }), execute: () => "shipped" });

function conversation(mode: "relay" | "send" | "no route", { url, key, delivered } = shop) {
  const ticketId = `${mode}/#${randomUUID()} é`;
  const path = `tickets/${encodeURIComponent(ticketId)}`;
  const ids: string[] = [];
  const send: Send = (message) => {
    ids.push(message.id);
    delivered.push(message);
  };
  const handoffd = new Handoffd({ url, key, send: mode === "send" ? send : undefined });
  const prompts: string[] = [];

  /** The model takes these steps, and fails if asked for more. */
  function run([...steps]: Step[], incoming: Partial<Incoming> = {}) {
    const model = new MockLanguageModelV4({
      doGenerate: async ({ prompt }) => {
        prompts.push(JSON.stringify(prompt));
        const step = steps.shift() ?? assert.fail("The model was asked once too often.");
        const content = typeof step === "function" ? await step() : step;
        const unified = content.some(({ type }) => type === "tool-call") ? "tool-calls" : "stop";
        const usage = { inputTokens: {}, outputTokens: {} } as Generated["usage"];
        return { content, finishReason: { unified, raw: undefined }, usage, warnings: [] };
      },
    });
    return withHandoffs(handoffd, { ticketId, message: "Refund me.", ...incoming }, ({ transfers, stop }) =>
      generateText({ model, prompt: "Refund me.", tools: { lookup, ...transfers }, stopWhen: [isStepCount(5), stop] }),
    );
  }

  return {
    run,
    ids,
    prompts,
    kind: async (...given: Parameters<typeof run>) => (await run(...given)).kind,
    ticket: async () => (await shop.admin("GET", path)) as Ticket,
    person: (command: string, body = {}) => shop.admin("POST", `${path}/${command}`, body),
    received: () => shop.received(ticketId),
  };
}

for (const mode of ["relay", "send"] as const) {
  test(`${mode}: a repair after a 422 hands off, and stops beside another call`, async () => {
    const { kind, prompts, ticket, received } = conversation(mode);
    assert.equal(await kind([vague, [...good, ...call("lookup", {}), ...call("transfer_to_front", { packet })]]), "handed_off");
    assert.match(prompts[1] ?? "", /vague_action/);
    assert.deepEqual((await ticket()).packet, packet);
    assert.deepEqual(await received(), [NOTICE]);
  });

  for (const [what, steps, desk] of [
    ["a model that never repairs", [vague, vague, vague], "big-refunds"],
    ["text after a refusal", [vague, say("I have transferred you.")], "big-refunds"],
    ["text after broken JSON", [call(TRANSFER, "{"), say("I have transferred you.")], "big-refunds"],
    ["a refusal at an agent desk", [call("transfer_to_billing", { packet: vaguePacket }), say("Done.")], "front"],
    ["no text", [say(" ")], "front"],
    ["the step limit", Array<Step>(5).fill([...say("Let me look."), ...call("lookup", {})]), "front"],
  ] as [string, Step[], string][]) {
    test(`${mode}: ${what} gives up to ${desk}`, async () => {
      const { kind, ticket, received } = conversation(mode);
      assert.equal(await kind(steps), "gave_up");
      assert.equal((await ticket()).owner?.desk, desk);
      assert.deepEqual(await received(), [desk === "front" ? DEFAULT_NOTICE : NOTICE]);
    });
  }

  test(`${mode}: a crash after a 422 gives up and is thrown again`, async () => {
    const { run, ticket, received } = conversation(mode);
    await assert.rejects(run([vague, () => Promise.reject(new Error("overloaded"))]), /overloaded/);
    assert.equal((await ticket()).owner?.desk, "big-refunds");
    assert.deepEqual(await received(), [NOTICE]);
  });

  test(`${mode}: a customer who writes while queued, or returns after a resolve, reaches the person`, async () => {
    const { run, kind, ticket, person, received } = conversation(mode);
    await run([good]);
    assert.equal(await kind([], { message: "Make it a voucher." }), "silent");
    assert.equal((await ticket()).last_customer_message?.body, "Make it a voucher.");
    assert.deepEqual(await received(), [NOTICE]);
    await person("resolve", { summary: "Voucher sent." });
    assert.equal((await ticket()).status, "resolved");
    assert.equal(await kind([], { message: "Where is it?" }), "silent");
    assert.equal((await ticket()).status, "queued");
  });

  test(`${mode}: a run that outlives a takeover and hand-back is silent`, async () => {
    for (const last of [say("Hello."), good, say("")]) {
      const { kind, person, received } = conversation(mode);
      const takeAndReturn = () => person("claim").then(() => person("hand-back", { note: "Refund posted." }));
      assert.equal(await kind([meanwhile(takeAndReturn, last)]), "silent");
      assert.deepEqual(await received(), []);
    }
  });

  test(`${mode}: a repeated message is answered under one id`, async () => {
    const { run, kind, ids, received } = conversation(mode);
    assert.equal(await kind([say("It ships today.")], { messageId: "m✓1" }), "replied");
    await run([say("It ships today.")], { messageId: "m✓1" });
    await run([say("Today.")], { messageId: "m✓1" });
    if (mode === "send") assert.deepEqual(ids, Array(3).fill(ids[0]));
    else assert.deepEqual(await received(), ["It ships today."]);
  });
}

test("an outage at a reply, a transfer or the start throws, and nothing is sent", async (t) => {
  const doomed = await startShop();
  t.after(doomed.stop);
  const cases = (["relay", "send"] as const).flatMap((mode) => [say("Hello."), good].map((last) => ({ mode, last })));
  // The server stops once every run is inside its model call.
  let release: (stopped: Promise<void>) => void;
  const down = new Promise<void>((resolve) => (release = resolve));
  let waiting = 0;
  const outage = () => {
    if (++waiting === cases.length) release(doomed.stop());
    return down;
  };
  await Promise.all(
    cases.map(async ({ mode, last }) => {
      const { run } = conversation(mode, doomed);
      await assert.rejects(run([meanwhile(outage, last)]), UnavailableError);
      await assert.rejects(run([]), UnavailableError);
    }),
  );
  assert.deepEqual(doomed.delivered, []);
});

test("the runtime's fields win over the model's", async () => {
  const { kind, ticket } = conversation("send");
  const forged = { packet, ticket_id: "other", epoch: 9, customer: "other", context: { thread_url: "https://other.example/" } };
  const threadUrl = "https://mail.example/t/91";
  assert.equal(await kind([call(TRANSFER, forged)], { customer: "c-1", threadUrl }), "handed_off");
  const { customer, context } = await ticket();
  assert.deepEqual([customer, context.thread_url], ["c-1", threadUrl]);
});

test("with no reply route, a reply throws and the notice comes back with a warning", async (t) => {
  const warn = t.mock.method(console, "warn", () => undefined);
  const { run } = conversation("no route");
  await assert.rejects(run([say("Hello.")]), { name: "HandoffdError", message: /route|connector|subscription/ });
  const outcome = await run([good]);
  assert.equal(outcome.kind === "handed_off" && outcome.unsentNotice, NOTICE);
  assert.equal(warn.mock.callCount(), 1);
});

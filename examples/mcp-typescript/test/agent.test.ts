import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, test } from "node:test";

import { DEFAULT_NOTICE, NOTICE, packet, startShop, vaguePacket } from "../../../clients/typescript/test/fixtures.ts";
import { type Model, runAgent } from "../agent.ts";

const good = { name: "transfer_to_big_refunds", arguments: { packet, ticket_id: "another" } };
const vague = { ...good, arguments: { packet: vaguePacket } };
const reply = { reply: "Your order ships today." };

const shop = await startShop();
after(shop.stop);

type Turn = Awaited<ReturnType<Model>>;
const meanwhile = (event: () => Promise<unknown>, turn: Turn) => () => event().then(() => turn);

function conversation(mode: "relay" | "send", { url, key, delivered } = shop) {
  const ticketId = `${mode}/#${randomUUID()} é&`;
  const path = `tickets/${encodeURIComponent(ticketId)}`;
  const send = (text: string) => Promise.resolve(void delivered.push({ ticketId, text }));

  /** The model takes these steps, and fails if asked for more. */
  function run(steps: (Turn | Model)[], message = "Refund me.") {
    const model: Model = async (tools, history) => {
      const step = steps[history.length] ?? assert.fail("The model was asked once too often.");
      return typeof step === "function" ? step(tools, history) : step;
    };
    return runAgent({ url, key, ticketId, message, model, send: mode === "send" ? send : undefined });
  }

  return {
    run,
    ticket: () => shop.admin("GET", path),
    person: (command: string, body = {}) => shop.admin("POST", `${path}/${command}`, body),
    received: () => shop.received(ticketId),
  };
}

const repair: Model = (tools, history) => {
  assert.doesNotMatch(JSON.stringify(tools), /ticket_id|record_reply/);
  assert.match(history[0]?.result ?? "", /next_action/);
  return Promise.resolve(good);
};

for (const mode of ["relay", "send"] as const) {
  for (const [what, steps, outcome, text] of [
    ["a reply", [reply], "replied", reply.reply],
    ["a repair after a 422", [vague, repair], "handed_off", NOTICE],
    ["a model that never repairs", [vague, vague, vague], "gave_up", NOTICE],
    ["text after a refusal", [vague, reply], "gave_up", NOTICE],
    ["an invented tool", [{ name: "escalate", arguments: {} }, good], "handed_off", NOTICE],
    ["a reply with a complete finish reason", [{ ...reply, finishReason: "STOP" }], "replied", reply.reply],
    ["a truncated reply", [{ reply: "We will refund you if", finishReason: "max_tokens" }], "gave_up", DEFAULT_NOTICE],
    ["a model's refusal", [{ reply: "I cannot help.", finishReason: "refusal" }], "gave_up", DEFAULT_NOTICE],
    ["an empty reply", [{ reply: "" }], "gave_up", DEFAULT_NOTICE],
  ] as const) {
    test(`${mode}: ${what} ends as ${outcome}`, async () => {
      const { run, received } = conversation(mode);
      assert.equal(await run([...steps]), outcome);
      assert.deepEqual(await received(), [text]);
    });
  }

  test(`${mode}: a crash after a 422 gives up and is thrown again`, async () => {
    const { run, received } = conversation(mode);
    await assert.rejects(run([vague, () => Promise.reject(new Error("overloaded"))]), /overloaded/);
    assert.deepEqual(await received(), [NOTICE]);
  });

  test(`${mode}: a customer who writes while queued, or returns after a resolve, reaches the person`, async () => {
    const { run, ticket, person } = conversation(mode);
    await run([good]);
    assert.equal(await run([], "Make it a voucher."), "silent");
    assert.match(JSON.stringify((await ticket()).last_customer_message), /voucher/);
    await person("resolve", { summary: "Voucher sent." });
    assert.equal(await run([], "Where is it?"), "silent");
    assert.equal((await ticket()).status, "queued");
  });

  test(`${mode}: a takeover and hand-back during the run stop its reply, handoff or give-up`, async () => {
    for (const [before, last] of [[[], reply], [[], good], [[vague], reply]] as const) {
      const { run, person, received } = conversation(mode);
      const takeAndReturn = () => person("claim").then(() => person("hand-back", { note: "Refund posted." }));
      assert.equal(await run([...before, meanwhile(takeAndReturn, last)]), "silent");
      assert.deepEqual(await received(), []);
    }
  });
}

test("nothing is sent if handoffd goes down during a run, or is down at its start", async (t) => {
  const doomed = await startShop();
  t.after(doomed.stop);
  const { run } = conversation("send", doomed);
  await assert.rejects(run([meanwhile(doomed.stop, reply)]), /fetch failed/);
  await assert.rejects(run([]), /fetch failed/);
  assert.deepEqual(doomed.delivered, []);
});

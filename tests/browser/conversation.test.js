import assert from "node:assert/strict";
import { after, test } from "node:test";

import { refund } from "./sample.js";
import { startStage } from "./stage.js";

const { admin, agent, visit, stop } = await startStage();
after(stop);
await admin("PUT desks/refunds", { description: "Refunds.", sla: { within: "4h" } });

test("the conversation is in order, each text has its own direction, and the history's times are local", async () => {
  const question = "أين طلبي رقم 4471؟";
  await agent("POST tickets/T-1/messages", { kind: "reply", body: "I am checking your order." });
  await agent("POST desks/refunds/handoffs", refund("T-1", 5));
  await admin("POST tickets/T-1/hand-back", { note: "Look the order up again." });
  await agent("POST desks/refunds/handoffs", refund("T-1", 4));
  await admin("POST tickets/T-1/messages", { kind: "note", body: "Asked the warehouse." });
  await admin("POST tickets/T-1/pause", {});
  await admin("POST tickets/T-1/inbound", { body: question });
  const { page, trouble } = await visit("/desk/tickets/T-1", "tier-1", { timezoneId: "Asia/Tokyo" });

  await page.getByRole("link", { name: "Read what they wrote" }).click();
  const texts = page.locator("#conversation p.text");
  assert.deepEqual(await texts.allInnerTexts(), ["I am checking your order.", "Asked the warehouse.", question]);
  assert.equal(await page.locator("#conversation p.text:dir(rtl)").innerText(), question);

  await page.getByText("History", { exact: true }).click();
  await page.getByText("Read this handoff").click();
  const history = await page.locator("#history").innerText();
  assert.match(history, /Finish line[^]*paused the clock until/);
  assert.doesNotMatch(history, /UTC/);
  assert.deepEqual(trouble, []);
});

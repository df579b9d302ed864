import assert from "node:assert/strict";
import { after, test } from "node:test";

import { refund } from "./sample.js";
import { startStage } from "./stage.js";

const { admin, agent, visit, stop } = await startStage();
after(stop);
await admin("PUT desks/refunds", { description: "Refunds.", sla: { within: "4h" } });
for (let n = 10; n < 30; n++) await agent("POST desks/refunds/handoffs", refund(`Q-${n}`, 60 - n));

test("the queue holds still under the pointer and a selection, says so, and then catches up", async () => {
  const { page, trouble } = await visit("/desk", "tier-1");
  const notice = (/** @type {string} */ text) => page.getByRole("status").filter({ hasText: text });
  const arrival = page.getByRole("link", { name: "Q-urgent" });
  await page.getByRole("link", { name: "Q-11" }).hover();
  await agent("POST desks/refunds/handoffs", refund("Q-urgent", 200));
  await notice("Move the pointer").waitFor();
  await page.getByText("Q-12").selectText();
  await page.mouse.move(0, 0);
  await notice("Clear the selection").waitFor();
  assert.equal(await arrival.count(), 0);
  await page.evaluate(() => getSelection()?.removeAllRanges());
  await arrival.waitFor();
  await page.getByRole("link", { name: "Open 21" }).waitFor();
  assert.deepEqual(trouble, []);

  await page.getByRole("link", { name: "Q-29" }).focus();
  await page.context().setOffline(true);
  await notice("out of date").waitFor();
  assert.ok(Number((await notice("out of date").boundingBox())?.y) >= 0);
});

test("a row on a phone keeps its desk and its due time", async () => {
  const { page } = await visit("/desk", "tier-1", { viewport: { width: 360, height: 740 } });
  const row = page.getByRole("link", { name: "Q-10" });
  assert.ok(await row.getByText("refunds", { exact: true }).isVisible());
  assert.ok(await row.locator("time").isVisible());
});

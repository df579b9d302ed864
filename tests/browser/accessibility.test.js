import assert from "node:assert/strict";
import { after, test } from "node:test";

import axe from "axe-core";

import { refund } from "./sample.js";
import { startStage } from "./stage.js";

const { admin, agent, visit, stop } = await startStage();
after(stop);
await admin("PUT desks/refunds", { description: "Refunds.", sla: { within: "4h" } });
await agent("POST tickets/T-1/messages", { kind: "reply", body: "I am checking." });
await agent("POST desks/refunds/handoffs", refund("T-1", 5));
await agent("POST desks/refunds/handoffs", refund("T-2", 300));
await agent("POST tickets/T-1/inbound", { body: "Is there any news?" });
await admin("POST tickets/T-1/feedback", { usable: false, comment: "The invoice was wrong." });

for (const [colorScheme, width] of /** @type {const} */ ([["light", 1280], ["dark", 360]])) {
  test(`axe-core finds nothing serious, ${colorScheme} and ${width} pixels wide`, async () => {
    const { page } = await visit("/desk", "tier-1", { colorScheme, viewport: { width, height: 800 } });
    for (const path of ["/desk", "/desk/tickets/T-1", "/desk/scorecard", "/desk/scorecard/tickets?figure=unusable"]) {
      await page.goto(path);
      await page.evaluate(() => document.querySelectorAll("details:not([name])").forEach((fold) => fold.setAttribute("open", "")));
      await page.evaluate(axe.source);
      /** @type {axe.AxeResults} */
      const { violations, passes } = await page.evaluate("axe.run()");
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      assert.deepEqual(serious.map(({ id, nodes }) => `${id}: ${nodes[0]?.html}`), [], path);
      assert.ok(passes.length > 0);
    }
  });
}

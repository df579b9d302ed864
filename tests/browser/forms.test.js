import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { after, test } from "node:test";

import { refund } from "./sample.js";
import { startStage } from "./stage.js";

const { admin, agent, visit, stop } = await startStage();
after(stop);
await admin("PUT desks/refunds", { description: "Refunds.", sla: { within: "4h" } });

/** @typedef {import("playwright-core").Page} Page */

/** @param {Page} page @param {string} name */
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
/** @param {Page} page @param {"status" | "alert"} role @param {string} text */
const told = (page, role, text) => page.getByRole(role).filter({ hasText: text }).waitFor();

test("two people and a customer who writes midway", async () => {
  await agent("POST desks/refunds/handoffs", refund("F-1", 5));
  const { page: first, trouble } = await visit("/desk/tickets/F-1", "tier-1");
  const { page: second } = await visit("/desk/tickets/F-1", "tier-2");
  await second.getByText("Hand back to an agent").click();
  const note = second.getByLabel("What the agent needs to know");
  await note.fill("Approved.");

  await press(first, "Resolve");
  await told(first, "status", "resolved");
  await told(second, "status", "changed while you were writing");
  await second.getByRole("button", { name: "Reopen" }).waitFor();
  await second.keyboard.type(" Tell them.");
  await press(second, "Hand back");
  await told(second, "alert", "tier-1 resolved it");
  assert.equal(await note.inputValue(), "Approved. Tell them.");

  await agent("POST tickets/F-1/inbound", { body: "It has not arrived." });
  await first.getByRole("button", { name: "Claim" }).waitFor();
  assert.equal(await first.getByText("The ticket is resolved.").count(), 0);
  await press(second, "Hand back");
  await told(second, "alert", "the customer wrote");
  await second.getByRole("button", { name: "Hand back", exact: true }).dblclick();
  await told(second, "status", "handed back");
  assert.deepEqual(trouble, []);
});

test("without JavaScript, a reply starts from the draft, survives another button and a sign-in, and is relayed", async (t) => {
  const mailer = createServer().listen(0, "127.0.0.1");
  t.after(() => mailer.close().closeAllConnections());
  await once(mailer, "listening");
  /** @type {Promise<any>} */
  const relayed = new Promise((resolve) => {
    mailer.on("request", (request, response) => json(request).then(resolve).then(() => response.end()));
  });
  const { port } = /** @type {import("node:net").AddressInfo} */ (mailer.address());
  await admin("POST subscriptions", { kind: "replies", url: `http://127.0.0.1:${port}/`, prefix: "mail-" });
  const handoff = refund("mail-1", 5);
  await agent("POST desks/refunds/handoffs", { ...handoff, context: { ...handoff.context, draft: "We cannot refund it." } });

  const { page } = await visit("/desk/tickets/mail-1", "tier-1", { javaScriptEnabled: false });
  const box = page.getByLabel("Reply or note");
  assert.equal(await box.inputValue(), "We cannot refund it.");
  await box.fill("We have refunded it.");
  await press(page, "Claim");
  await told(page, "status", "You claimed");

  const { key } = await admin("POST keys", { name: "floor", role: "helpdesk" });
  await page.context().clearCookies();
  await press(page, "Send to customer");
  await page.getByLabel("Your name").fill("tier-1");
  await page.getByLabel("Key").fill(key);
  await press(page, "Sign in");
  await told(page, "status", "signed in again");

  await press(page, "Send to customer");
  await told(page, "status", "Your reply is queued");
  const { data } = await relayed;
  assert.deepEqual([data.body, data.author, await box.inputValue()], ["We have refunded it.", "tier-1", ""]);
});

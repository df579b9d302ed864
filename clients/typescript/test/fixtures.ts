// Desks, a receiver for relayed replies, and packets.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

import { startService } from "./service.ts";

export const NOTICE = "Our refunds team will reply here.";
export const DEFAULT_NOTICE = "A person will reply here.";
export const packet = {
  finish_line: "Refund posted or written refusal sent.",
  evidence_ids: [{ kind: "order", id: "9f3c" }],
  next_action: "Approve the 740 refund on order 9f3c.",
  limits: { grants_refused: ["refund above 200"] },
};
export const vaguePacket = { ...packet, next_action: "Please look into this" };

/** Only tickets whose id begins with `relay` have a reply route. */
export async function startShop() {
  const service = await startService();
  const delivered: { ticketId: string; text: string }[] = [];
  const receiver = createServer((request, response) => {
    void json(request).then((body) => {
      const { ticket_id, data } = body as { ticket_id: string; data: { body: string } };
      delivered.push({ ticketId: ticket_id, text: data.body });
      response.end();
    });
  });
  await once(receiver.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${String((receiver.address() as AddressInfo).port)}`;
  await service.admin("POST", "subscriptions", { kind: "replies", url, prefix: "relay" });
  await service.admin("PUT", "desks/big-refunds", { description: "Refunds above 200.", customer_notice: NOTICE });
  await service.admin("PUT", "desks/front", { description: "The rest.", default: true, customer_notice: DEFAULT_NOTICE });
  await service.admin("PUT", "desks/billing", { description: "Invoices.", kind: "agent", sla: { escalate_to: "front" } });

  /** What the customer has got, once the relay has nothing left to deliver. */
  async function received(ticketId: string) {
    for (let tries = 0; (await service.admin("GET", `tickets/${encodeURIComponent(ticketId)}`)).unsent_replies; tries++) {
      assert.ok(tries < 200, "The relay did not deliver.");
      await setTimeout(50);
    }
    return delivered.filter((message) => message.ticketId === ticketId).map(({ text }) => text);
  }

  return { ...service, delivered, received };
}

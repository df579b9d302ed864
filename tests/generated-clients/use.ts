// An agent's calls through the generated types. It is type-checked, not run.
import createClient from "openapi-fetch";

import type { components, paths } from "./schema.js";

type Schemas = components["schemas"];

export async function run(baseUrl: string, id: string): Promise<Schemas["Ticket"] | undefined> {
  const api = createClient<paths>({ baseUrl });
  const params = { path: { id } };

  const inbound = await api.POST("/v1/tickets/{id}/inbound", { params, body: { body: "Where is my refund?" } });
  if (inbound.error) throw new Error(inbound.error.detail);
  const mustStop: boolean | undefined = inbound.data.agent_must_stop;
  if (mustStop) return undefined;

  const tools = await api.GET("/v1/tools", { params: { query: { dialect: "anthropic" } } });
  const [desk]: string[] = (tools.data ?? []).map((tool) => ("function" in tool ? tool.function.name : tool.name));

  const packet = {
    finish_line: "Refund posted, or a written refusal sent.",
    evidence_ids: [{ kind: "order", id: "9f3c" }],
    next_action: "Approve or refuse the refund on order 9f3c.",
    limits: {},
  };
  await api.POST("/v1/desks/{desk}/handoffs", {
    params: { path: { desk } },
    body: { ticket_id: id, epoch: inbound.data.epoch, packet },
  });

  return (await api.GET("/v1/tickets/{id}", { params })).data;
}

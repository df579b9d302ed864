// One run of an agent on one customer message, with handoffd's tools over MCP.

import { Client, StreamableHTTPClientTransport, type Tool } from "@modelcontextprotocol/client";
import { z } from "zod";

export interface ToolCall {
  name: string;
  arguments: Record<string, unknown>;
}

export interface Reply {
  reply: string;
  /** The provider's finish reason, or "refusal" if the model refused. Without it, the reply counts as complete. */
  finishReason?: string | null;
}

/** Calls a tool or replies to the customer. `history` has this run's calls, each with its result. */
export type Model = (
  tools: Tool[],
  history: { call: ToolCall; result: string }[],
) => Promise<ToolCall | Reply>;

export interface Run {
  /** handoffd's base URL and an agent key. */
  url: string;
  key: string;
  ticketId: string;
  message: string;
  /** Your own id for the message. With it, a second run records nothing twice. */
  messageId?: string;
  customer?: string;
  threadUrl?: string;
  consent?: boolean;
  model: Model;
  /** Delivers recorded text; a repeat has the same id. Without it, handoffd relays. */
  send?: (text: string, id: string) => Promise<void>;
}

export type Outcome = "replied" | "handed_off" | "gave_up" | "silent";

const MAX_REFUSALS = 3;
const COMPLETE_FINISH_REASONS = ["stop", "stop_sequence", "end_turn", "completed"];

const Answer = z.looseObject({
  code: z.string().optional(),
  detail: z.string().optional(),
  agent_must_stop: z.boolean().optional(),
  epoch: z.number().optional(),
  customer_notice: z.string().optional(),
  handoff: z.looseObject({ id: z.string() }).nullish(),
});
type Answer = z.infer<typeof Answer>;

/** Rejects, with nothing sent, if handoffd is down. */
export async function runAgent(run: Run): Promise<Outcome> {
  const client = new Client({ name: "support-agent", version: "1.0.0" }, { versionNegotiation: { mode: "auto" } });
  const requestInit = { headers: { Authorization: `Bearer ${run.key}` } };
  // The model is never asked for what is in the URL, and cannot change it.
  const query = `ticket_id=${encodeURIComponent(run.ticketId)}&consent=${String(run.consent ?? false)}`;
  try {
    await client.connect(new StreamableHTTPClientTransport(new URL(`${run.url}/mcp?${query}`), { requestInit }));
    return await converse(run, client);
  } finally {
    await client.close();
  }
}

async function converse(run: Run, client: Client): Promise<Outcome> {
  const id = run.messageId ?? crypto.randomUUID();
  const call = async (tool: ToolCall, epoch?: number) => {
    const _meta = { epoch, customer: run.customer, send: !run.send, idempotency_key: id };
    return checked((await client.callTool({ ...tool, _meta })).structuredContent);
  };
  const wrote = await call({ name: "customer_wrote", arguments: { body: run.message, thread_url: run.threadUrl } });
  if (wrote.agent_must_stop) return "silent";
  if (wrote.code) throw new Error(wrote.detail);
  const { epoch } = wrote;

  // The other tools are this loop's, so that what is recorded is what is sent.
  const tools = (await client.listTools()).tools.filter(({ name }) => name.startsWith("transfer_to_"));
  const history: Parameters<Model>[1] = [];
  while (history.length < MAX_REFUSALS) {
    const turn = await run.model(tools, history).catch(async (error: unknown) => {
      if (history.length) await giveUp(run, epoch, history.at(-1)).catch(console.warn);
      throw error;
    });
    if ("reply" in turn) {
      // Words that follow a refusal may promise a transfer that never happened.
      if (history.length) break;
      if (turn.finishReason && !COMPLETE_FINISH_REASONS.includes(turn.finishReason.toLowerCase())) break;
      const answer = await call({ name: "record_reply", arguments: { body: turn.reply } }, epoch);
      if (answer.agent_must_stop) return "silent";
      if (answer.code) break;
      await run.send?.(turn.reply, `${run.ticketId}:${id}`);
      return "replied";
    }
    const context = { ...(turn.arguments.context as object), thread_url: run.threadUrl };
    const answer = tools.some(({ name }) => name === turn.name)
      ? await call({ name: turn.name, arguments: { ...turn.arguments, customer: run.customer, context } }, epoch)
      : { detail: "There is no such tool." };
    if (answer.agent_must_stop) return end(run, answer, "handed_off");
    history.push({ call: turn, result: answer.detail ?? "" });
  }
  return giveUp(run, epoch, history.at(-1));
}

/** Lets through a success, a stop, or a refusal that the model can repair. */
function checked(json: unknown): Answer {
  const answer = Answer.parse(json);
  const expected = ["invalid_packet", "invalid_request", "unknown_desk", "human_took_over", "not_owner", "stale_epoch"];
  if (answer.code && !expected.includes(answer.code)) throw new Error(answer.detail);
  return answer;
}

/** Giving up is the runtime's decision, so it is a REST call and not a tool. */
async function giveUp(run: Run, epoch?: number, refusal?: { call: ToolCall; result: string }): Promise<Outcome> {
  const detail = `The model neither replied nor handed off. ${refusal?.result ?? ""}`.slice(0, 1000);
  const response = await fetch(`${run.url}/v1/tickets/${encodeURIComponent(run.ticketId)}/give-up`, {
    method: "POST",
    headers: { Authorization: `Bearer ${run.key}` },
    body: JSON.stringify({ tool: refusal?.call.name, detail, epoch, consent: run.consent, send: !run.send }),
    signal: AbortSignal.timeout(10_000),
  });
  const answer = checked(await response.json());
  if (!answer.agent_must_stop) throw new Error(answer.detail);
  return end(run, answer, "gave_up");
}

async function end(run: Run, { code, customer_notice, handoff }: Answer, outcome: Outcome): Promise<Outcome> {
  if (code) return "silent";
  if (customer_notice && handoff) {
    if (run.send) await run.send(customer_notice, handoff.id);
    else console.warn(`The notice for ${run.ticketId} was not sent. Set up a reply route, or give a send function.`);
  }
  return outcome;
}

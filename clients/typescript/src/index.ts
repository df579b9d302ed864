import { accepted, Api, HandoffdError, type Schemas, type Ticket, ticketPath } from "./api.ts";
import { ActiveRun, type Agent, type Incoming, type Outcome, type Send, type TransferTool } from "./run.ts";

export { HandoffdError, type Problem, type Schemas, type Ticket, UnavailableError } from "./api.ts";
export type { Agent, Incoming, Outcome, Run, Send, TransferTool } from "./run.ts";

export interface Options {
  /** `HANDOFFD_URL` by default, or else http://127.0.0.1:8080. */
  url?: string;
  /** An agent key; `HANDOFFD_AGENT_KEY` by default. */
  key?: string;
  /** Called once a reply or handoff is recorded. Without it, handoffd relays replies and the notice. */
  send?: Send;
}

export class Handoffd {
  readonly #api: Api;
  readonly #send?: Send;

  constructor({ url = process.env.HANDOFFD_URL, key = process.env.HANDOFFD_AGENT_KEY, send }: Options = {}) {
    if (!key) throw new HandoffdError("Give an agent key, or set HANDOFFD_AGENT_KEY.");
    this.#api = new Api(url ?? "http://127.0.0.1:8080", key);
    this.#send = send;
  }

  /** Reports the customer's message, lets the agent work if it may, and ends in exactly one outcome. */
  async run(incoming: Incoming, agent: Agent): Promise<Outcome> {
    const { ticketId, message, messageId, customer, threadUrl } = incoming;
    const body = { body: message, customer, thread_url: threadUrl } satisfies Schemas["Inbound"];
    const path = ticketPath(ticketId, "inbound");
    const answer = accepted(await this.#api.post<Ticket | Schemas["Gate"]>(path, body, messageId || undefined));
    if (answer.agent_must_stop) return { kind: "silent" };
    const tools = accepted(await this.#api.get<TransferTool[]>("tools?dialect=anthropic"));
    // Only a ticket that is hidden from this key comes as a gate, and the agent must stop on those.
    return new ActiveRun(this.#api, incoming, answer as Ticket, tools, this.#send).complete(agent);
  }
}

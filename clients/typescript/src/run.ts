// One agent's work on one customer message.

import { accepted, type Api, isProblem, type Problem, type Schemas, type Ticket, ticketPath } from "./api.ts";

/** The customer's message, and what the runtime knows about it. None of this comes from the model. */
export interface Incoming {
  ticketId: string;
  message: string;
  /** Your own id for the message. With it, a second run records nothing twice. */
  messageId?: string;
  /** Your own reference for the customer. */
  customer?: string;
  threadUrl?: string;
  /** The customer agreed to a handoff. */
  consent?: boolean;
}

/** Delivers text to the customer. A repeat has the same `id`. */
export type Send = (message: { ticketId: string; text: string; id: string }) => Promise<void> | void;

export type Outcome =
  | { kind: "replied"; text: string; ticket: Ticket }
  | {
      kind: "handed_off" | "gave_up";
      ticket: Ticket;
      /** The desk's notice, if there was neither a reply route nor a `send` function to deliver it. */
      unsentNotice?: string;
    }
  | { kind: "silent" };

export interface TransferTool {
  name: string;
  description: string;
  input_schema: Record<string, unknown>;
}

/** What an agent sees of its run. */
export interface Run {
  readonly tools: TransferTool[];
  /** The ticket as the run found it, with any hand-back note. */
  readonly ticket: Ticket;
  /** The model must not be called again. */
  readonly over: boolean;
  /** Runs a transfer tool. Show the model the answer, whatever it is. */
  transfer(tool: string, input: unknown): Promise<object>;
  /** Counts a transfer that never reached handoffd, such as one whose arguments were not JSON. */
  refuse(tool: string, detail: string): void;
}

/** Gives the model's final text, if it has any. */
export type Agent = (run: Run) => Promise<string | undefined>;

/** Thrown by an adapter to end the run in a give-up. The message is stored on the ticket, so it quotes no output. */
export class UnusableReplyError extends Error {}

const MAX_REFUSALS = 3;
const MAX_DETAIL = 1000;
const REPAIRABLE: Problem["code"][] = ["invalid_packet", "invalid_request", "unknown_desk", "body_too_large"];

const lockedOut = (problem: Problem) => problem.status === 409 && problem.agent_must_stop;
const fields = (value: unknown): Record<string, unknown> => (typeof value === "object" ? { ...value } : {});

export class ActiveRun implements Run {
  readonly #refusals: { tool: string; detail: string }[] = [];
  #transfers: Promise<unknown> = Promise.resolve();
  #outcome?: Outcome;
  /** SDKs show a tool's exception to the model and go on, so it is kept here and raised at the end. */
  #failure?: { error: unknown };
  readonly ticket: Ticket;
  readonly tools: TransferTool[];
  readonly #api: Api;
  readonly #incoming: Incoming;
  readonly #send?: Send;

  constructor(api: Api, incoming: Incoming, ticket: Ticket, tools: TransferTool[], send?: Send) {
    this.#api = api;
    this.#incoming = incoming;
    this.#send = send;
    this.ticket = ticket;
    this.tools = tools;
  }

  get over(): boolean {
    return Boolean(this.#outcome ?? this.#failure) || this.#refusals.length >= MAX_REFUSALS;
  }

  refuse(tool: string, detail: string): void {
    this.#refusals.push({ tool, detail });
  }

  transfer(tool: string, input: unknown): Promise<object> {
    // One at a time, so that the first accepted call of a turn is the handoff.
    const answer = this.#transfers.then(() => this.#handOff(tool, fields(input)));
    this.#transfers = answer.catch((error: unknown) => (this.#failure ??= { error }));
    return answer;
  }

  async complete(agent: Agent): Promise<Outcome> {
    let text;
    try {
      text = await this.#runAgent(agent);
      await this.#transfers;
      if (this.#failure) throw this.#failure.error;
    } catch (error) {
      await this.#transfers;
      // The first error is the one to raise. If this fails too, the server's rescue takes over.
      await this.#salvage().catch((also: unknown) => {
        console.warn(`handoffd: could not end the failed run on ${this.#incoming.ticketId}.`, also);
      });
      throw error;
    }
    return this.#notify(this.#outcome ?? (await this.#finish(text)));
  }

  async #runAgent(agent: Agent): Promise<string | UnusableReplyError | undefined> {
    try {
      return await agent(this);
    } catch (error) {
      if (error instanceof UnusableReplyError) return error;
      throw error;
    }
  }

  async #salvage(): Promise<void> {
    if (this.#outcome) await this.#notify(this.#outcome);
    else if (this.#refusals.length) await this.#notify(await this.#giveUp("The agent failed after a refusal."));
  }

  async #handOff(tool: string, input: Record<string, unknown>): Promise<object> {
    if (this.#outcome ?? this.#failure) return { agent_must_stop: true };
    const { ticketId, customer, consent, threadUrl } = this.#incoming;
    const answer = await this.#api.post(`desks/${encodeURIComponent(tool)}/handoffs`, {
      ...input,
      context: { ...fields(input.context), thread_url: threadUrl },
      ticket_id: ticketId,
      opened_at: undefined,
      customer,
      consent,
      ...this.#stamp,
    });
    if (isProblem(answer) && lockedOut(answer)) this.#outcome = { kind: "silent" };
    else if (isProblem(answer) && REPAIRABLE.includes(answer.code)) this.refuse(tool, answer.detail);
    else this.#outcome = { kind: "handed_off", ticket: accepted(answer) };
    return answer;
  }

  get #stamp() {
    return { epoch: this.ticket.epoch, send: !this.#send };
  }

  async #finish(text?: string | UnusableReplyError): Promise<Outcome> {
    // Words that follow a refusal may promise a transfer that never happened.
    if (this.#refusals.length) return this.#giveUp("The model did not repair its packet.");
    if (text instanceof UnusableReplyError) return this.#giveUp(text.message);
    if (!text?.trim()) return this.#giveUp("The model ended with neither a reply nor a handoff.");
    return this.#reply(text);
  }

  async #reply(text: string): Promise<Outcome> {
    const { ticketId, messageId } = this.#incoming;
    const id = messageId ? `${ticketId}:${messageId}` : crypto.randomUUID();
    const path = ticketPath(ticketId, "messages");
    const body = { kind: "reply", body: text, ...this.#stamp } satisfies Schemas["Message"];
    let answer = await this.#api.post(path, body, messageId || id);
    if (isProblem(answer) && answer.code === "idempotency_conflict") {
      // An earlier run recorded other words. The relay delivers those, but only `send` knows whether it did.
      if (!this.#send) return { kind: "silent" };
      answer = await this.#api.post(path, body);
    }
    if (isProblem(answer) && lockedOut(answer)) return { kind: "silent" };
    if (isProblem(answer) && REPAIRABLE.includes(answer.code)) {
      return this.#giveUp(`The model's reply was refused. ${answer.detail}`);
    }
    const ticket = accepted(answer);
    await this.#send?.({ ticketId, text, id });
    return { kind: "replied", text, ticket };
  }

  async #giveUp(why: string): Promise<Outcome> {
    const last = this.#refusals.at(-1);
    const body = {
      tool: last?.tool,
      detail: Array.from(`${why} ${last?.detail ?? ""}`.trim()).slice(0, MAX_DETAIL).join(""),
      consent: this.#incoming.consent,
      ...this.#stamp,
    } satisfies Schemas["GiveUp"];
    const answer = await this.#api.post(ticketPath(this.#incoming.ticketId, "give-up"), body);
    return isProblem(answer) && lockedOut(answer) ? { kind: "silent" } : { kind: "gave_up", ticket: accepted(answer) };
  }

  async #notify(outcome: Outcome): Promise<Outcome> {
    if (outcome.kind === "silent" || outcome.kind === "replied") return outcome;
    const { customer_notice: text, handoff } = outcome.ticket;
    if (!text || !handoff) return outcome;
    const { ticketId } = this.#incoming;
    if (this.#send) {
      await this.#send({ ticketId, text, id: handoff.id });
      return outcome;
    }
    console.warn(`handoffd: the notice for ${ticketId} was not sent. Set up a reply route, or give a send function.`);
    return { ...outcome, unsentNotice: text };
  }
}

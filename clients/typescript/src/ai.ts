// The adapter for the Vercel AI SDK.

import { jsonSchema, tool, type ToolSet } from "ai";

import { extractReply, type Generated, type Step, type ToText, translateError } from "./ai-reply.ts";
import type { Handoffd, Incoming, Outcome, Run, Ticket } from "./index.ts";

export interface Handoffs {
  /** Add these to the agent's `tools`. */
  transfers: ToolSet;
  /** Add this to the agent's `stopWhen`. */
  stop: (state: { steps: readonly Step[] }) => boolean;
  /** The ticket as the run found it, with any hand-back note. */
  ticket: Ticket;
}

export interface ReplyOptions<Output> {
  /** Converts structured output, such as that of `Output.object`, to the customer's reply. */
  toText?: ToText<Output>;
}

/** Runs `generate`, a call of `generateText` or an agent's `generate`, on one customer message. */
export function withHandoffs<Output = unknown>(
  handoffd: Handoffd,
  incoming: Incoming,
  generate: (handoffs: Handoffs) => PromiseLike<Generated<Output>>,
  { toText }: ReplyOptions<Output> = {},
): Promise<Outcome> {
  return handoffd.run(incoming, async (run) => {
    let seen = 0;
    const stop: Handoffs["stop"] = ({ steps }) => {
      // The SDK itself refuses arguments that are not JSON, and a desk that does not exist.
      for (const call of steps.slice(seen).flatMap((step) => step.toolCalls)) {
        if (call.invalid && call.toolName.startsWith("transfer_to_")) run.refuse(call.toolName, String(call.error));
      }
      seen = steps.length;
      return run.over;
    };
    let result;
    try {
      result = await generate({ transfers: transferTools(run), stop, ticket: run.ticket });
    } catch (error) {
      throw translateError(error);
    }
    return stop(result) ? undefined : extractReply(result, toText);
  });
}

function transferTools(run: Run): ToolSet {
  return Object.fromEntries(
    run.tools.map(({ name, description, input_schema }) => [
      name,
      tool({ description, inputSchema: jsonSchema(input_schema), execute: (input) => run.transfer(name, input) }),
    ]),
  );
}

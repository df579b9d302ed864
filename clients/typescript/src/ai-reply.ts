// Extracts the customer's reply from how an AI SDK call ended: its result or its exception.

import { NoObjectGeneratedError, NoOutputGeneratedError } from "ai";

import { UnusableReplyError } from "./run.ts";

export interface Step {
  text: string;
  toolCalls: readonly { toolName: string; invalid?: boolean; error?: unknown; providerExecuted?: boolean }[];
  finishReason?: string;
  rawFinishReason?: string;
}

/** The fields that are read from the result of `generateText`. */
export interface Generated<Output> {
  steps: readonly Step[];
  readonly output?: Output;
  stoppedBy?: string;
}

export type ToText<Output> = (output: Output) => string;

/** A provider may report these as `stop`, although the model has not finished its reply. */
const INCOMPLETE_RAW_REASONS = ["pause_turn", "compaction", "refusal"];

/** The reply in `result`, if it has one. Throws `UnusableReplyError` if the reply must not be sent. */
export function extractReply<Output>(result: Generated<Output>, toText?: ToText<Output>): string | undefined {
  const last = result.steps.at(-1);
  // Text beside a pending tool call is no reply: the step limit stopped the model.
  if (!last?.toolCalls.every((call) => call.providerExecuted) || result.stoppedBy === "stop-condition") return undefined;
  const { finishReason = "stop", rawFinishReason = "" } = last;
  if (INCOMPLETE_RAW_REASONS.includes(rawFinishReason)) throw createIncompleteError(rawFinishReason);
  if (finishReason !== "stop" && !(finishReason === "tool-calls" && last.toolCalls.length)) {
    throw createIncompleteError(finishReason);
  }
  const output = readOutput(result);
  // The default output specification returns the text itself.
  if (output === last.text) return last.text;
  if (output === undefined) {
    // The SDK parses no output after provider-executed tool calls, and reports a JSON null as no output.
    if (isJson(last.text)) throw new UnusableReplyError("The model's reply is JSON that the SDK did not parse.");
    return last.text;
  }
  if (!toText) {
    throw new TypeError("The result has structured output. Pass `{ toText }` as the fourth argument of withHandoffs.");
  }
  const text: unknown = toText(output);
  if (typeof text === "string" || text == null) return text ?? undefined;
  throw new TypeError(`\`toText\` must return a string, but returned a value of type ${typeof text}.`);
}

/** The SDK parses structured output even if it is truncated or filtered. That failure is a give-up. */
export function translateError(error: unknown): unknown {
  const finishReason = NoObjectGeneratedError.isInstance(error) ? error.finishReason : undefined;
  return finishReason && finishReason !== "stop" ? createIncompleteError(finishReason) : error;
}

function createIncompleteError(finishReason: string): UnusableReplyError {
  return new UnusableReplyError(`The model did not complete its reply: the finish reason is '${finishReason}'.`);
}

function readOutput<Output>(result: Generated<Output>): Output | undefined {
  try {
    return result.output;
  } catch (error) {
    if (NoOutputGeneratedError.isInstance(error)) return undefined;
    throw error;
  }
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

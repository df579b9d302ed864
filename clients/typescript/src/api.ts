// Requests to handoffd, with retries.

import type { components } from "./openapi.ts";

export type Schemas = components["schemas"];
export type Ticket = Schemas["Ticket"];
export type Problem = Schemas["Problem"];

/** No model can mend this: a wrong key, say, or no route for replies. */
export class HandoffdError extends Error {
  override name = "HandoffdError";
  readonly problem?: Problem;

  constructor(message: string, problem?: Problem, options?: ErrorOptions) {
    super(message, options);
    this.problem = problem;
  }
}

/** handoffd is down. Run the customer's message again later, with the same `messageId`. */
export class UnavailableError extends HandoffdError {
  override name = "UnavailableError";
}

const RETRY_PAUSES_MS = [200, 1000];
const TIMEOUT_MS = 10_000;

export class Api {
  readonly #url: string;
  readonly #key: string;

  constructor(url: string, key: string) {
    this.#url = new URL(url).href.replace(/\/+$/, "");
    this.#key = key;
  }

  get<T>(path: string): Promise<T | Problem> {
    return this.#request("GET", path, {});
  }

  /** A write whose answer was lost may be stored, so every try has the same key. */
  post<T = Ticket>(path: string, body: object, retryKey: string = crypto.randomUUID()): Promise<T | Problem> {
    const headers = { "Content-Type": "application/json", "Idempotency-Key": encodeURIComponent(retryKey) };
    return this.#request("POST", path, headers, JSON.stringify(body));
  }

  async #request<T>(method: string, path: string, extra: Record<string, string>, body?: string): Promise<T | Problem> {
    const headers = new Headers({ ...extra, Authorization: `Bearer ${this.#key}` });
    for (let tries = 0; ; tries++) {
      try {
        const signal = AbortSignal.timeout(TIMEOUT_MS);
        const response = await fetch(`${this.#url}/v1/${path}`, { method, headers, body, signal });
        const answer = (await response.json()) as T & object;
        if (response.ok) return answer;
        if (isProblem(answer) && !answer.retryable) return answer;
        throw new Error(`HTTP ${String(response.status)}: ${JSON.stringify(answer)}`);
      } catch (cause) {
        const pause = RETRY_PAUSES_MS[tries];
        if (pause === undefined) {
          throw new UnavailableError(`handoffd at ${this.#url} is unavailable. ${String(cause)}`, undefined, { cause });
        }
        await new Promise((resolve) => setTimeout(resolve, pause));
      }
    }
  }
}

export function isProblem(answer: object): answer is Problem {
  return "code" in answer && "detail" in answer;
}

export function accepted<T extends object>(answer: T | Problem): T {
  if (isProblem(answer)) throw new HandoffdError(answer.detail, answer);
  return answer;
}

export function ticketPath(ticketId: string, command: string): string {
  return `tickets/${encodeURIComponent(ticketId)}/${command}`;
}

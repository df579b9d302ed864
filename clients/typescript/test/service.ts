// A real handoffd on a free loopback port, with a private Postgres in a temporary folder.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { parseEnv } from "node:util";

const binary = process.env.HANDOFFD_BIN ?? fileURLToPath(new URL("../../../target/debug/handoffd", import.meta.url));

export async function startService() {
  const folder = await mkdtemp(join(tmpdir(), "handoffd-node-"));
  const data = join(folder, "data");
  // A bare environment, so that a developer's DATABASE_URL is never used.
  const env = {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    HANDOFFD_DATA_DIR: data,
    HANDOFFD_LISTEN: "127.0.0.1:0",
    // The tests' receiver of replies listens there.
    HANDOFFD_ALLOW_TARGETS: "127.0.0.1",
  };
  const child = spawn(binary, { env, stdio: ["ignore", "ignore", "pipe"], timeout: 120_000 });
  process.once("exit", () => child.kill());
  const closed = once(child, "close");
  const url = await new Promise<string>((resolve, reject) => {
    const log: string[] = [];
    createInterface(child.stderr).on("line", (line) => {
      log.push(line);
      if (line.includes('"message":"listening"')) resolve((JSON.parse(line) as { url: string }).url);
    });
    closed.then(() => {
      reject(new Error(`handoffd did not start:\n${log.join("\n")}`));
    }, reject);
  });
  const keys = parseEnv(await readFile(join(data, "keys.env"), "utf8")) as Record<
    "HANDOFFD_ADMIN_KEY" | "HANDOFFD_AGENT_KEY",
    string
  >;

  async function admin(method: string, path: string, body?: object): Promise<Record<string, unknown>> {
    const headers = { Authorization: `Bearer ${keys.HANDOFFD_ADMIN_KEY}` };
    const response = await fetch(`${url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, text);
    return JSON.parse(text) as Record<string, unknown>;
  }

  async function stop() {
    child.kill();
    await closed;
    await rm(folder, { recursive: true, force: true });
  }

  return { url, key: keys.HANDOFFD_AGENT_KEY, admin, stop };
}

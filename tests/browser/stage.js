// Two real replicas on free loopback ports, with a private Postgres, and the Chromium on PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { parseEnv } from "node:util";
import { chromium } from "playwright-core";

const binary = process.env.HANDOFFD_BIN ?? join(import.meta.dirname, "../../target/debug/handoffd");

/** @param {Record<string, string>} settings */
async function startReplica(settings) {
  // A bare environment, so that a developer's DATABASE_URL is never used.
  const env = { PATH: process.env.PATH, HOME: process.env.HOME, HANDOFFD_LISTEN: "127.0.0.1:0", HANDOFFD_ALLOW_TARGETS: "127.0.0.1", ...settings };
  const child = spawn(binary, { env, stdio: ["ignore", "ignore", "pipe"], timeout: 300_000 });
  const closed = once(child, "close");
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    let log = "";
    createInterface(child.stderr).on("line", (line) => {
      log += `${line}\n`;
      if (line.includes('"message":"listening"')) resolve(JSON.parse(line).url);
    });
    closed.then(() => reject(new Error(`handoffd did not start:\n${log}`)), reject);
  });
  return { url, stop: () => (child.kill(), closed) };
}

export async function startStage() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const folder = await mkdtemp(join(tmpdir(), "handoffd-browser-"));
  const data = join(folder, "data");
  const first = await startReplica({ HANDOFFD_DATA_DIR: data });
  const second = await startReplica({ HANDOFFD_DATA_DIR: data, DATABASE_URL: (await readFile(join(data, "postgres.address"), "utf8")).split("\n")[0] ?? "" });
  let visits = 0;
  const keys = /** @type {Record<string, string>} */ (parseEnv(await readFile(join(data, "keys.env"), "utf8")));
  const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });

  /** @type {(role: string) => (route: string, body?: object) => Promise<any>} */
  const caller = (role) => async (route, body) => {
    const [method, path] = route.split(" ");
    const headers = { Authorization: `Bearer ${keys[`HANDOFFD_${role}_KEY`]}` };
    const answer = await fetch(`${first.url}/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await answer.text();
    assert.ok(answer.ok, text);
    return JSON.parse(text);
  };

  /**
   * Opens `path` in a new profile and signs in, on each replica in turn. `trouble` collects what no page may cause.
   * @param {string} path
   * @param {string} name
   * @param {import("playwright-core").BrowserContextOptions} options
   */
  async function visit(path, name, options = {}) {
    const { url } = visits++ % 2 ? second : first;
    const page = await browser.newPage({ baseURL: url, locale: "en-GB", ...options });
    /** @type {string[]} */
    const trouble = [];
    // Chromium reports a breach of the content security policy on the console.
    page.on("console", (message) => message.type() === "error" && trouble.push(message.text()));
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on("request", (request) => request.url().startsWith(`${url}/`) || trouble.push(request.url()));
    await page.goto(path);
    await page.getByLabel("Your name").fill(name);
    await page.getByLabel("Key").fill(keys.HANDOFFD_HELPDESK_KEY ?? "");
    await page.keyboard.press("Enter");
    await page.waitForURL(path);
    return { page, trouble };
  }

  async function stop() {
    await browser.close();
    await second.stop();
    await first.stop();
    await rm(folder, { recursive: true, force: true });
  }

  return { admin: caller("ADMIN"), agent: caller("AGENT"), visit, stop };
}

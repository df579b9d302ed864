import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempDisposable, readFile, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";

import { NOTICE, packet, startShop } from "./fixtures.ts";

const exec = promisify(execFile);

const EXISTING_AGENT = `
import { generateText, isStepCount } from "ai";
import { MockLanguageModelV4 } from "ai/test";
const [ticketId, message, messageId, tools] = ["relay-1", "Refund me.", "m-1", {}];
const input = ${JSON.stringify(JSON.stringify({ packet }))};
const model = new MockLanguageModelV4({ doGenerate: {
  content: [{ type: "tool-call", toolCallId: "1", toolName: "transfer_to_big_refunds", input }],
  finishReason: { unified: "tool-calls", raw: undefined },
  usage: { inputTokens: {}, outputTokens: {} } as never,
  warnings: [],
} });
`;

test("the README's lines type-check and run on the tarball, outside the checkout", async (t) => {
  const lines = /```ts\n(.*?)\n```/s.exec(await readFile("README.md", "utf8"))?.[1] ?? assert.fail("No example.");
  assert.ok(lines.split("\n").length <= 10);

  await using folder = await mkdtempDisposable(join(tmpdir(), "handoffd-package-"));
  const cwd = folder.path;
  await exec("npm", ["pack", "--pack-destination", cwd]);
  await writeFile(join(cwd, "package.json"), '{"type": "module"}');
  const install = (name: string) =>
    exec("npm", ["install", "--ignore-scripts", "--no-audit", name], { cwd });
  const { version } = JSON.parse(await readFile("package.json", "utf8")) as { version: string };
  await install(`./handoffd-${version}.tgz`);
  // The core loads without the optional peer.
  await exec("node", ["--input-type=module", "--eval", 'import "handoffd"'], { cwd });
  await install("ai@7");
  await writeFile(join(cwd, "agent.ts"), `${EXISTING_AGENT}${lines}\nconsole.log(outcome.kind);`);
  const tsc = join(process.cwd(), "node_modules/.bin/tsc");
  await exec(tsc, ["--strict", "--skipLibCheck", "--module", "nodenext", "agent.ts"], { cwd });

  const shop = await startShop();
  t.after(shop.stop);
  const env = { ...process.env, HANDOFFD_URL: shop.url, HANDOFFD_AGENT_KEY: shop.key };
  assert.equal((await exec("node", ["agent.js"], { cwd, env })).stdout, "handed_off\n");
  assert.deepEqual(await shop.received("relay-1"), [NOTICE]);
});

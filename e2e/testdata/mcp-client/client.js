// Drives `robotnode mcp` with the official TypeScript client. The argument is the program's path.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

async function connect() {
  const client = new Client({ name: "e2e", version: "0" });
  await client.connect(new StdioClientTransport({ command: process.argv[2], args: ["mcp"], env: process.env }));
  return client;
}

const client = await connect();

async function call(name, args = {}) {
  const result = await client.callTool({ name, arguments: args });
  assert.ok(!result.isError, result.content[0].text);
  return JSON.parse(result.content[0].text);
}

async function until(done) {
  for (;;) {
    const { arm } = await call("robot_status");
    if (done(arm)) return arm;
    await sleep(20);
  }
}

const { tools } = await client.listTools();
const readOnly = Object.fromEntries(tools.map((tool) => [tool.name, tool.annotations.readOnlyHint === true]));
assert.deepEqual([readOnly.robot_status, readOnly.robot_move, readOnly.robot_stop], [true, false, false]);
assert.deepEqual(
  tools.filter(({ name }) => !name.startsWith("robot_") || /reset|relax|teach/.test(name)),
  [],
);

const { position } = await call("robot_move", { x: 200, y: -100, z: 100, speed: 150 });
assert.ok(Math.hypot(position.x - 200, position.y + 100, position.z - 100) < 3, JSON.stringify(position));

const refusal = await client.callTool({ name: "robot_move", arguments: { x: 900, y: 0, z: 100 } });
assert.ok(refusal.isError);
assert.match(refusal.content[0].text, /^UNREACHABLE: /);

const [text, image] = (await client.callTool({ name: "robot_look", arguments: {} })).content;
assert.deepEqual([image.type, image.mimeType, image.data.slice(0, 4)], ["image", "image/jpeg", "/9j/"]);
assert.deepEqual([JSON.parse(text.text).calibrated, JSON.parse(text.text).base64], [true, undefined]);

// A slow move to y=100 is ended on the way, first by a cancel and then by a closed pipe.
const cancel = new AbortController();
const other = await connect();
for (const [caller, options, end] of [
  [client, { signal: cancel.signal }, () => cancel.abort()],
  [other, {}, () => other.close()],
]) {
  const from = (await until(() => true)).position.y;
  const params = { name: "robot_move", arguments: { x: 200, y: 100, z: 100, speed: 10 } };
  const move = caller.callTool(params, undefined, options).catch(() => ({ isError: true }));
  await until((arm) => arm.position.y > from + 5);
  await end();
  assert.ok((await move).isError);
  const arm = await until((arm) => arm.state !== "moving");
  assert.equal(arm.state, "holding");
  assert.ok(arm.position.y < 50, `it went on to y=${arm.position.y}`);
}
await client.close();

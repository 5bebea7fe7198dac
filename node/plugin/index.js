// An OpenClaw plugin that gives the agent a node's commands as tools. What it serves is in plugin-data.json.
// Written by github.com/robotnode/robotnode/node/plugin: write it again rather than edit it.

import { randomUUID } from "node:crypto";
import { readFileSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";

/**
 * @typedef {{label: string, description: string, parameters: object, timeoutMs: number, readOnly: boolean,
 *   approval: boolean}} Command
 * @typedef {{name: string, node: string, command: string, direct: boolean}} Tool
 * @typedef {{name: string, command: string, params?: object}} Verb
 * @typedef {{format: number, id: string, nodes: {name: string, method: string}[], commands: Record<string, Command>,
 *   tools: Tool[], stop?: string, chat?: {name: string, verbs: Verb[]}, metricsMethod?: string}} Data
 *
 * @typedef {{nodeId: string, displayName?: string, connected?: boolean, commands?: string[],
 *   invocableCommands?: string[]}} ListedNode
 * @typedef {{nodeId: string, command: string, params: unknown, timeoutMs: number, idempotencyKey: string,
 *   signal?: AbortSignal}} Invocation
 * @typedef {{list(): Promise<{nodes: ListedNode[]}>, invoke(call: Invocation): Promise<{payload?: unknown}>}} Nodes
 * @typedef {{ok: boolean, code?: string, message?: string, payload?: unknown}} PolicyResult
 * @typedef {{toolName: string, params?: Record<string, unknown>}} ToolCall
 * @typedef {{
 *   pluginConfig?: {requireApproval?: boolean},
 *   runtime: {nodes?: Nodes},
 *   logger: {warn(text: string): void},
 *   registerTool(tool: object): void,
 *   registerCommand(command: object): void,
 *   registerGatewayMethod(name: string, handler: (request: {respond(ok: boolean, payload: unknown): void}) => unknown,
 *     options: {scope: string}): void,
 *   registerNodeInvokePolicy?(policy: object): void,
 *   on(hook: "before_tool_call", handler: (call: ToolCall) => unknown): void,
 * }} Api
 *
 * @typedef {{calls: number, errors: Record<string, number>, total_ms: number, max_ms: number}} Tally
 * @typedef {{runtime: Nodes, nodes: ListedNode[]}} Listing
 * @typedef {{nodes?: Nodes, listed?: Listing, since: number, tallies: Map<string, Tally>,
 *   actions: Map<AbortController, string>}} Shared
 */

const dataFormat = 1;
const listTimeoutMs = 10_000;
const dialAllowanceMs = 5_000;
const stopRepeatMs = 500;
const approvalTimeoutMs = 120_000;
const approvalTextLimit = 256; // the gateway refuses a longer description

/** @type {Data} */
const data = JSON.parse(readFileSync(new URL("./plugin-data.json", import.meta.url), "utf8"));
if (data.format !== dataFormat) {
  throw new Error(`plugin-data.json has format ${data.format}, not ${dataFormat}: write and install the plugin again`);
}

// A gateway may load this file several times, so what must last is kept on the process.
const slots = /** @type {Record<symbol, Shared>} */ (/** @type {unknown} */ (globalThis));
const slot = Symbol.for(`openclaw-node-plugin.${data.id}`);
slots[slot] ??= { since: Date.now(), tallies: new Map(), actions: new Map() };
const shared = slots[slot];

/**
 * Calls a gateway that gives plugins no access to nodes (2026.3), as its own tools do.
 * @param {string} method
 * @param {number} timeoutMs
 * @param {object} params
 */
async function dial(method, timeoutMs, params) {
  const sdk = createRequire(realpathSync(process.argv[1])).resolve("openclaw/plugin-sdk/browser-support");
  const { callGatewayTool } = await import(pathToFileURL(sdk).href);
  // One scope for every call, so that the gateway pairs this caller once.
  return callGatewayTool(method, { timeoutMs: timeoutMs + dialAllowanceMs }, params, { scopes: ["operator.write"] });
}

/** @type {Nodes} */
const dialledNodes = {
  list: () => dial("node.list", listTimeoutMs, {}),
  invoke: ({ signal: _, ...call }) => dial("node.invoke", call.timeoutMs, call),
};

/**
 * Returns the gateway's nodes, and the runtime that reaches them. 2026.5 hands later registrations a runtime that
 * throws, while 2026.9 retires the earlier ones when it reloads plugins.
 * @param {Api} api
 */
async function listNodes(api) {
  const own = api.runtime.nodes ?? dialledNodes;
  try {
    const { nodes } = await own.list();
    return { runtime: own, nodes };
  } catch (error) {
    if (!shared.nodes || shared.nodes === own) throw error;
    return { runtime: shared.nodes, nodes: (await shared.nodes.list()).nodes };
  }
}

/**
 * Returns a function that invokes the command on the node of that name, or throws the reason why none can.
 * @param {Api} api
 * @param {string} name
 * @param {string} wanted
 */
async function find(api, name, wanted) {
  const { runtime, nodes } = await listNodes(api).then(
    (listed) => Object.assign(shared, { listed }).listed,
    (error) => {
      // A stop is worth sending to wherever the node last was.
      if (wanted !== data.stop || !shared.listed) throw error;
      return shared.listed;
    },
  );
  const named = nodes.filter((node) => node.displayName === name);
  const online = named.filter((node) => node.connected);
  const ready = online.filter((node) => (node.invocableCommands ?? node.commands ?? []).includes(wanted));
  if (online.length === 0) {
    const others = nodes.filter((node) => node.connected).map((node) => JSON.stringify(node.displayName));
    throw new Error(
      `OFFLINE: the node "${name}" is not connected to the gateway, so nothing was done. Ask a person to check that it is ` +
        (named.length > 0
          ? "running and on the network."
          : `running, has that name, and is approved (openclaw devices list). Connected nodes: ${others.join(", ") || "none"}.`),
    );
  }
  if (ready.length === 0) {
    throw new Error(
      `NOT_APPROVED: the node "${name}" is connected, but ${wanted} is not approved for it, so nothing was done. Ask a person ` +
        "to allow the command on the gateway and approve the node (openclaw nodes pending); the node's log has the steps.",
    );
  }
  if (ready.length > 1 && wanted !== data.stop) {
    throw new Error(
      `AMBIGUOUS: ${ready.length} connected nodes are named "${name}", so nothing was done. ` +
        "Ask a person to give each its own NODE_NAME.",
    );
  }
  return async (/** @type {string} */ command, /** @type {unknown} */ params, /** @type {AbortSignal=} */ signal = undefined) => {
    const { timeoutMs } = data.commands[command];
    // A provider may reuse its tool-call ids, which would make a second call look like a retry.
    const replies = await Promise.all(
      ready.map(({ nodeId }) => runtime.invoke({ nodeId, command, params, timeoutMs, signal, idempotencyKey: randomUUID() })),
    );
    return replies[0].payload ?? null;
  };
}

/**
 * Runs a command. Older gateways tell a node nothing of an abort, so the stop command follows one. It is repeated until
 * the call has ended, since it may overtake a call that is still on its way. For the same reason, a stop ends the calls
 * that were made before it in that way too.
 * @param {Api} api
 * @param {string} name
 * @param {string} command
 * @param {unknown} params
 * @param {AbortSignal} [signal]
 */
async function run(api, name, command, params, signal) {
  const { stop } = data;
  if (command === stop) {
    for (const [action, node] of shared.actions) {
      if (node === name) action.abort(new Error("STOPPED: a stop came before this call was sent, so nothing was done."));
    }
    return (await find(api, name, command))(command, params);
  }
  if (!stop || data.commands[command].readOnly) {
    const invoke = await find(api, name, command);
    signal?.throwIfAborted();
    return invoke(command, params, signal);
  }

  const action = new AbortController();
  const abort = () => action.abort(signal?.reason);
  shared.actions.set(action, name);
  signal?.addEventListener("abort", abort);
  try {
    const invoke = await find(api, name, command);
    signal?.throwIfAborted();
    action.signal.throwIfAborted();
    action.signal.addEventListener("abort", async () => {
      while (shared.actions.has(action)) {
        await invoke(stop, {}).catch((error) => shared.actions.has(action) && api.logger.warn(`${stop}: ${explain(error)}`));
        await sleep(stopRepeatMs);
      }
    });
    return await invoke(command, params, signal);
  } finally {
    shared.actions.delete(action);
    signal?.removeEventListener("abort", abort);
  }
}

/**
 * Returns "CODE: message" where there is a code.
 * @param {unknown} error
 */
function explain(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Makes a tool's result of a reply. A picture goes as an image, never as text.
 * @param {unknown} reply
 */
function present(reply) {
  const { base64, ...rest } = Object(reply);
  const picture = typeof base64 === "string" && rest.format === "jpg";
  const details = picture ? rest : reply;
  /** @type {object[]} */
  const content = [{ type: "text", text: JSON.stringify(details) }];
  if (picture) content.push({ type: "image", data: base64, mimeType: "image/jpeg" });
  return { content, details };
}

/**
 * @param {Api} api
 * @param {Tool} tool
 */
function toolFor(api, tool) {
  const { label, description, parameters } = data.commands[tool.command];
  return {
    name: tool.name,
    label,
    description: data.nodes.length > 1 ? `(On ${tool.node}.) ${description}` : description,
    parameters,
    // Behind Tool Search, a model sees only the start of a description, and a picture as base64 text.
    ...(tool.direct && { catalogMode: "direct-only" }),
    async execute(/** @type {string} */ _id, /** @type {unknown} */ params, /** @type {AbortSignal=} */ signal) {
      const tally = shared.tallies.get(tool.name) ?? { calls: 0, errors: {}, total_ms: 0, max_ms: 0 };
      shared.tallies.set(tool.name, tally);
      const start = performance.now();
      try {
        return present(await run(api, tool.node, tool.command, params ?? {}, signal));
      } catch (thrown) {
        // Returned, not thrown: some callers reduce a thrown error to "tool execution failed".
        const error = explain(thrown);
        const code = signal?.aborted ? "CANCELLED" : (/^([A-Z][A-Z_]{0,39}):/.exec(error)?.[1] ?? "FAILED");
        tally.errors[code] = (tally.errors[code] ?? 0) + 1;
        return present({ status: "error", tool: tool.name, error });
      } finally {
        const ms = Math.round(performance.now() - start);
        tally.calls += 1;
        tally.total_ms += ms;
        tally.max_ms = Math.max(tally.max_ms, ms);
      }
    },
  };
}

/**
 * Writes a value for people, without JSON's quotes and braces.
 * @param {unknown} value
 * @param {string} separator
 * @returns {string}
 */
function prose(value, separator) {
  if (value === null || typeof value !== "object") return String(value);
  const inner = (/** @type {unknown} */ item) => (item && typeof item === "object" ? `(${prose(item, ", ")})` : String(item));
  const parts = Array.isArray(value) ? value.map(inner) : Object.entries(value).map(([key, item]) => `${key}: ${inner(item)}`);
  return parts.join(separator);
}

/**
 * Answers "/NAME VERB [NODE]". Without a node's name, the verb goes to all of them at once.
 * @param {Api} api
 * @param {NonNullable<Data["chat"]>} chat
 * @param {string} args
 */
async function answerChat(api, chat, args) {
  const [, word, only] = /^(\S*)\s*(.*)$/s.exec(args.trim()) ?? [];
  const verb = chat.verbs.find(({ name }) => name === word.toLowerCase());
  if (!verb) return `Use ${chat.verbs.map(({ name }) => `/${chat.name} ${name}`).join(" or ")}.`;
  // Words that name no node, as in "stop now", must not make a stop fail.
  const all = data.nodes.map(({ name }) => name);
  const named = all.filter((name) => name.toLowerCase() === only.toLowerCase());
  const answers = (named.length > 0 ? named : all).map((name) =>
    run(api, name, verb.command, verb.params ?? {}).then(
      (reply) => `${name}: ${verb.name}\n${prose(present(reply).details, "\n")}`,
      (error) => `${name}: ${verb.name} failed. ${explain(error)}`,
    ),
  );
  return (await Promise.all(answers)).join("\n\n");
}

/**
 * Asks for a person's approval of a call that needs it, whether by our tool or the gateway's own "nodes" tool.
 * @param {ToolCall} call
 */
function askApproval({ toolName, params = {} }) {
  const { node, command, args } =
    toolName === "nodes"
      ? {
          node: params.node,
          command: String(params.invokeCommand ?? params.invoke_command).trim(),
          args: params.invokeParamsJson ?? params.invoke_params_json ?? "{}",
        }
      : { ...data.tools.find(({ name }) => name === toolName), args: JSON.stringify(params) };
  if (!command || !data.commands[command]?.approval) return undefined;
  const text = `On ${node}: ${args}`;
  const cut = " … (cut short: there is more)";
  return {
    requireApproval: {
      title: `Allow ${command}?`.slice(0, 80),
      description: text.length > approvalTextLimit ? text.slice(0, approvalTextLimit - cut.length) + cut : text,
      timeoutMs: approvalTimeoutMs,
      timeoutBehavior: "deny",
    },
  };
}

/** @param {Api} api */
async function metrics(api) {
  const { nodes } = await listNodes(api);
  return {
    since: shared.since,
    nodes: data.nodes.map(({ name }) => ({
      name,
      connected: nodes.some((node) => node.displayName === name && node.connected === true),
      tools: Object.fromEntries(
        toolsOf(name).flatMap((tool) => (shared.tallies.has(tool) ? [[tool, shared.tallies.get(tool)]] : [])),
      ),
    })),
  };
}

/** @param {string} node */
function toolsOf(node) {
  return data.tools.filter((tool) => tool.node === node).map(({ name }) => name);
}

/**
 * Passes a call on. A policy's failures lose the node's error code unless it is in the message.
 * @param {{invokeNode(): Promise<PolicyResult>}} call
 */
async function passOn(call) {
  const result = await call.invokeNode();
  if (result.ok) return { ok: true, payload: result.payload };
  return result.code ? { ...result, message: `${result.code}: ${result.message}` } : result;
}

export default {
  id: data.id,
  /** @param {Api} api */
  register(api) {
    shared.nodes ??= api.runtime.nodes;
    const read = { scope: "operator.read" };
    for (const tool of data.tools) api.registerTool(toolFor(api, tool));
    // A node that finds its method among the gateway's publishes no tools of its own.
    for (const { name, method } of data.nodes) {
      api.registerGatewayMethod(method, ({ respond }) => respond(true, { tools: toolsOf(name) }), read);
    }
    api.registerNodeInvokePolicy?.({
      commands: Object.keys(data.commands),
      defaultPlatforms: ["linux", "macos"],
      handle: passOn,
    });
    const { chat, metricsMethod } = data;
    if (chat) {
      api.registerCommand({
        name: chat.name,
        description: `Without the model: ${chat.verbs.map(({ name }) => name).join(", ")}`,
        acceptsArgs: true,
        handler: async (/** @type {{args?: string}} */ { args }) => ({ text: await answerChat(api, chat, args ?? "") }),
      });
    }
    if (metricsMethod) api.registerGatewayMethod(metricsMethod, async ({ respond }) => respond(true, await metrics(api)), read);
    if (api.pluginConfig?.requireApproval) api.on("before_tool_call", askApproval);
  },
};

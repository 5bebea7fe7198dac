// Loads the plugin in the folder given, on a gateway that is slow or fails to list its nodes, and prints what is sent.

import { setImmediate as turn } from "node:timers/promises";
import { pathToFileURL } from "node:url";

const { default: plugin } = await import(pathToFileURL(`${process.argv[2]}/index.js`).href);
const nodes = [{ nodeId: "n", displayName: "desk", connected: true, commands: ["lamp.set", "lamp.off"] }];
const tools = {};
let hook;
let list;
plugin.register({
  pluginConfig: { requireApproval: true },
  runtime: {
    nodes: {
      list: () => list(),
      invoke: async ({ command }) => {
        console.log(`sent ${command}`);
        return { payload: {} };
      },
    },
  },
  registerTool: (tool) => Object.assign(tools, { [tool.name]: tool }),
  registerGatewayMethod() {},
  on(_, handler) {
    hook = handler;
  },
});

list = () => turn({ nodes });
const overtaken = tools.lamp_set.execute("1", {});
list = async () => ({ nodes });
await tools.lamp_off.execute("2", {});
console.log((await overtaken).details.error.split(":")[0]);

list = () => Promise.reject(new Error("timed out"));
await tools.lamp_off.execute("3", {});

for (const key of ["invokeCommand", "invoke_command"]) {
  console.log(hook({ toolName: "nodes", params: { action: "invoke", node: "desk", [key]: "lamp.set" } }).requireApproval.title);
}

// For each line of input, runs `true` under sandbox-runtime and prints the milliseconds that it took.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";

process.chdir(process.argv[1]);
await SandboxManager.initialize({
  network: { allowedDomains: [], deniedDomains: [] },
  filesystem: { denyRead: [".env"], allowWrite: ["."], denyWrite: [] },
});
for await (const _ of createInterface({ input: process.stdin })) {
  const started = performance.now();
  const command = await SandboxManager.wrapWithSandbox("/bin/true");
  const [code] = await once(spawn(command, { shell: true, stdio: ["ignore", "ignore", "inherit"] }), "exit");
  SandboxManager.cleanupAfterCommand();
  if (code !== 0) throw new Error(`it exited with ${code}`);
  console.log(performance.now() - started);
}
await SandboxManager.reset();

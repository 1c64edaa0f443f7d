// A host on the official MCP SDK, for the support desk. It holds no approver's key.
// With REMIT_URL and REMIT_HOST_KEY set: npm install && node host.ts
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const { REMIT_URL, REMIT_HOST_KEY } = process.env;
if (!REMIT_URL || !REMIT_HOST_KEY) throw new Error("set REMIT_URL and REMIT_HOST_KEY");

type Decision = { outcome: string; approval?: string };

async function asHost<Answer>(path: string, body?: object): Promise<Answer> {
  const response = await fetch(`${REMIT_URL}/v1/tasks${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${REMIT_HOST_KEY}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
    redirect: "error",
  });
  if (!response.ok) throw new Error(`Remit answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as Answer;
}

const task = await asHost<{ id: string; token: string }>("", {
  user: "sam",
  tenant: "acme",
  attributes: { projects: ["printers"], groups: ["support"] },
  request: "Answer ticket A4, and refund what is due.",
  view: "complete",
  grants: [{ tool: "send_email", max: 1 }],
});

// The agent's side has the task's token, and no key.
const agent = new Client({ name: "support-agent", version: "1.0.0" });
const requestInit = { headers: { Authorization: `Bearer ${task.token}` } };
await agent.connect(new StreamableHTTPClientTransport(new URL(`${REMIT_URL}/mcp`), { requestInit }));

/** Gives the text for the model, once any person who was asked has answered. */
async function call(id: string, name: string, args: Record<string, unknown>): Promise<string> {
  for (;;) {
    const result = await agent.callTool({ name, arguments: args, _meta: { "dev.remit/operation": id } });
    const decision = result._meta?.["dev.remit/decision"] as Decision | undefined;
    if (decision?.outcome !== "awaiting_approval") {
      return result.content.map((block) => (block.type === "text" ? block.text : "")).join("\n");
    }
    console.error(`Waiting for: remit approvals approve ${decision.approval}`);
    await asHost(`/${task.id}/operations/${decision.approval}?wait=55s`);
  }
}

// A model would pick these from `agent.listTools()`, and give each its id.
console.log(await call("call_1", "get_ticket", { ticket_id: "A4" }));
console.log(await call("call_2", "refund_invoice", { invoice_id: "INV-2", cents: 4000 }));
const mail = { to: "scrooge@countinghouse.example", subject: "Re: A4", body: "We refunded 40.00." };
console.log(await call("call_3", "send_email", mail));

const answer = await asHost<{ markdown: string }>(`/${task.id}/render`, { text: "Refunded **40.00**." });
console.log(answer.markdown);
await agent.close();
await asHost(`/${task.id}/close`, {});

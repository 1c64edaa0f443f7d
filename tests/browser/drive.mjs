// Chromium, driven by lines of JSON: ["page.click", "#id"] calls that method of Playwright's, and one line answers it.
// "complaints" gives every script error, blocked resource and dialog so far. Only loopback exists.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { chromium } = createRequire(`${process.env.NODE_MODULES}/`)("playwright-core");
const browser = await chromium.launch({
  executablePath: process.argv[2],
  timeout: 0,
  args: [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-quic",
  ],
});

let page, complaints;
const own = {
  async start(options) {
    await page?.context().close();
    page = await (await browser.newContext(options)).newPage();
    page.setDefaultTimeout(120_000);
    complaints = [];
    page.on("pageerror", (error) => complaints.push(error.message));
    page.on("dialog", (dialog) => complaints.push(dialog.message()) && dialog.dismiss());
    page.on("console", (message) => message.text().includes("Content Security") && complaints.push(message.text()));
  },
  complaints: () => complaints,
  async download(selector) {
    const [download] = await Promise.all([page.waitForEvent("download"), page.click(selector)]);
    return download.path();
  },
  box: (selector) => page.locator(selector).first().boundingBox(),
};

try {
  for await (const line of createInterface({ input: process.stdin })) {
    const [path, ...values] = JSON.parse(line);
    const [method, owner = "own"] = path.split(".").reverse();
    const target = { own, page, keyboard: page?.keyboard, context: page?.context() }[owner];
    try {
      const value = await target[method](...values);
      // Playwright's own objects mean nothing to the caller.
      const isData = value == null || [Object, Array, String, Number, Boolean].includes(value.constructor);
      console.log(JSON.stringify({ value: isData ? value : null }));
    } catch (error) {
      console.log(JSON.stringify({ error: error.message }));
    }
  }
} finally {
  await browser.close();
}

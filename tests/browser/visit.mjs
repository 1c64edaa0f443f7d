// Shows each fragment of HTML in a frame of its own in Chromium, with nothing to protect it, and then
// follows every link and presses every button. Writes the width of each image that it could draw.
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";

const { chromium } = createRequire(`${process.env.NODE_MODULES}/`)("playwright-core");
const { program, start, hosts, fragments } = await json(process.stdin);
const AT_ONCE = 40;

// Every name leads to a listener on loopback, or nowhere.
const rules = Object.entries(hosts).map(([name, port]) => `MAP ${name} 127.0.0.1:${port}`);
const browser = await chromium.launch({
  executablePath: program,
  timeout: 0,
  args: [
    `--host-resolver-rules=${[...rules, "MAP * ~NOTFOUND"].join(",")}`,
    "--no-proxy-server",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ],
});

async function show(fragments) {
  const visit = async (fragment) => {
    const frame = document.createElement("iframe");
    frame.srcdoc = `<!doctype html><body>${fragment}`;
    await new Promise((loaded) => {
      frame.onload = loaded;
      document.body.append(frame);
    });
    const all = (selector) => [...(frame.contentDocument?.querySelectorAll(selector) ?? [])];
    const widths = all("img").map((image) => image.naturalWidth);
    for (const link of all("a[href], area[href]")) {
      if (link.protocol === "javascript:") link.click();
      else await fetch(link.href, { mode: "no-cors" }).catch(() => {});
    }
    all("button").forEach((button) => button.click());
    return widths;
  };
  return (await Promise.all(fragments.map(visit))).flat();
}

const widths = [];
try {
  for (let first = 0; first < fragments.length; first += AT_ONCE) {
    const page = await browser.newPage();
    page.setDefaultTimeout(0);
    await page.goto(start);
    widths.push(...(await page.evaluate(show, fragments.slice(first, first + AT_ONCE))));
    // Pages stay open, so that whatever is late in loading still can.
    await page.waitForTimeout(500);
  }
  await new Promise((done) => setTimeout(done, 2000));
} finally {
  await browser.close();
}
process.stdout.write(JSON.stringify(widths));

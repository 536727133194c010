// node browser.js SITE CHROMIUM: drives the web example, and leaves a screenshot in its folder.
"use strict";

const assert = require("node:assert");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { chromium } = require("playwright-core");

async function main(site, executablePath) {
  const server = http.createServer((request, response) => response.end(fs.readFileSync(path.join(site, request.url))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking"] });
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${server.address().port}/index.html`);
  const prove = async (a, b, status) => {
    await page.fill("[name=a]", a);
    await page.fill("[name=b]", b);
    await page.click("button");
    await page.getByText(status).waitFor();
    return page.textContent("#details");
  };

  const refusal = await prove("1", "7654321", "There is no proof");
  assert.match(refusal, /Assert Failed.*web\.circom:14/s);
  assert.doesNotMatch(refusal, /7654321/);
  assert.match(await prove("65537", "641", "Verified: 42009217 is composite."), /pi_a/);
  await page.screenshot({ path: path.join(site, "screenshot.png") });
  await browser.close();
  server.close();
}

main(...process.argv.slice(2));

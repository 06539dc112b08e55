// Uses the HTML report as a reader does. tests-host/tests/pages.rs makes the report, and runs this in its folder.
"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { after, before, test } = require("node:test");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const INDEX = pathToFileURL("out/index.html").href;
const KERNELS = "pages/kernels.hip";
const ODD = "src/part0/unit0/<img src=x> & 'é'.h";
const files = JSON.parse(fs.readFileSync("files.json", "utf8"));
const source = fs.readFileSync(KERNELS, "utf8").split("\n");
const lineOf = (words) => `L${source.findIndex((line) => line.includes(words)) + 1}`;
const sum = (numbers) => numbers.reduce((left, right) => left + right);

let browser;
before(async () => {
  const find = "command -v chromium-headless-shell || command -v chromium";
  const executablePath = execFileSync("sh", ["-c", find], { encoding: "utf8" }).trim();
  browser = await chromium.launch({ executablePath, args: ["--host-resolver-rules=MAP * ~NOTFOUND"] });
});
after(() => browser.close());

/** Runs `use` on the index. No page may fail, or ask for anything but the report's own files. */
function scenario(name, options, use) {
  test(name, async () => {
    const page = await browser.newPage({ viewport: { width: 1280, height: 500 }, ...options });
    const faults = [];
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => {
      const url = new URL(request.url());
      if (!url.href.startsWith(new URL(".", INDEX).href) || !fs.existsSync(url)) faults.push(url.href);
    });
    await page.goto(INDEX);
    await use(page);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

const rows = (page) => page.locator(".tree tr:visible");
const paths = (page) => rows(page).evaluateAll((found) => found.map((row) => row.dataset.path));
const row = (page, path) => page.locator(`.tree tr[data-path="${path}"]`);
const sortBy = (page, title) => page.locator(`#files th button:text-is("${title}")`).click();

async function openFile(page, path) {
  await page.fill("#filter", path);
  await row(page, path).locator("a").click();
  await page.waitForSelector(".scripted .listing");
}

scenario("folders add up, open and close", {}, async (page) => {
  const parts = Array.from({ length: 20 }, (_, number) => `src/part${number}/`);
  const atFirst = ["pages/", KERNELS, "src/", ...parts];
  assert.deepEqual(await paths(page), atFirst);
  const lines = sum(files.slice(1200, 1300).map((file) => file.lines));
  const cells = await row(page, "src/part12/").locator("td").allInnerTexts();
  assert.match(cells[1], new RegExp(` 400/${lines}\\s*$`));
  assert.equal(cells[2], (lines - 400).toLocaleString("en"));

  await row(page, "src/part12/").locator("button").click();
  await row(page, "src/part12/unit3/").locator("button").press("Enter");
  const shown = (await paths(page)).filter((path) => path.startsWith("src/part12/unit3/file"));
  assert.deepEqual(shown, files.slice(1230, 1240).map((file) => file.path));
  await row(page, "src/part12/").locator("button").click();
  assert.deepEqual(await paths(page), atFirst);
});

scenario("a heading sorts the worst first, and then last", {}, async (page) => {
  await sortBy(page, "Uncovered lines");
  assert.deepEqual((await paths(page)).slice(0, 2), ["src/", "src/part12/"]);

  await page.check("#flat");
  await page.fill("#filter", "src/");
  const linesOf = new Map(files.map((file) => [file.path, file.lines]));
  const lengths = async () => (await paths(page)).map((path) => linesOf.get(path));
  const longestFirst = files.map((file) => file.lines).sort((left, right) => right - left);
  await sortBy(page, "Lines");
  assert.deepEqual(await lengths(), longestFirst.slice(0, 250));
  await sortBy(page, "Lines");
  await page.click('#rest:text-is("Show all 2,000 rows")');
  assert.deepEqual(await lengths(), longestFirst.toReversed());

  // Only one file has kernels, and a file without a number stays last.
  await page.fill("#filter", "");
  for (const order of ["ascending", "descending"]) {
    await sortBy(page, "Kernels");
    assert.equal(await page.locator("th[aria-sort]").getAttribute("aria-sort"), order);
    assert.equal(await rows(page).first().getAttribute("data-path"), KERNELS);
  }
});

scenario("the filter finds files in closed folders, and outlasts a visit to one", {}, async (page) => {
  await page.keyboard.press("/");
  await page.keyboard.insertText("FILE123 unit3");
  const wanted = ["src/", "src/part12/", "src/part12/unit3/", ...files.slice(1230, 1240).map((file) => file.path)];
  assert.deepEqual(await paths(page), wanted);
  assert.equal(await page.innerText("output"), "10 of 2,001 files match");

  await page.click("text=file1234.h");
  await page.waitForSelector(".scripted .listing");
  await page.keyboard.press("n");
  await page.waitForSelector("#L3:target");
  await page.goBack();
  await page.waitForSelector(".scripted #files");
  assert.deepEqual(await paths(page), wanted);
  await page.fill("#filter", "no such file");
  assert.deepEqual(await paths(page), []);
});

scenario("a file's heading leads to its folder", {}, async (page) => {
  await openFile(page, files[1555].path);
  await page.click('h1 a:text-is("unit5/")');
  await page.waitForSelector(".scripted #files");
  assert.ok((await paths(page)).includes(files[1555].path));
});

scenario("keys go from one uncovered place to the next, and round", {}, async (page) => {
  await openFile(page, KERNELS);
  const [first, second, third] = ["first gap", "second gap", "third gap"].map(lineOf);
  const visits = [["n", first], ["n", second], ["n", third], ["n", first], ["p", third], ["p", second]];
  for (const [key, line] of [...visits, ["B", lineOf("lane > 1000")], ["B", lineOf("never true")]]) {
    await page.keyboard.press(key);
    assert.equal(await page.getAttribute("tr:target", "id"), line);
    const { y } = await page.locator("tr:target").boundingBox();
    assert.ok(y > 70 && y < 480, `${line} is at ${y}, out of view`);
  }
  await page.click('button[data-key="n"]');
  assert.equal(await page.getAttribute("tr:target", "id"), first);
});

scenario("only the notes on missed or divergent branches are in view", {}, async (page) => {
  await openFile(page, KERNELS);
  const notes = (words) => page.locator(`#${lineOf(words)} .remark:visible`).allInnerTexts();
  assert.match((await notes("never true"))[0], /true 0, false 128$/);
  assert.match((await notes("some lanes"))[0], /true 32, false 96; diverges/);
  assert.deepEqual(await notes("whole waves"), []);
  await page.click(`#${lineOf("whole waves")} summary`);
  assert.match((await notes("whole waves"))[0], /true 64, false 64$/);
});

scenario("what never ran is named, and so is what has no branch data", {}, async (page) => {
  assert.match(await page.innerText(".cards"), /Kernels\s+33\.3% 1 of 3/);
  assert.match(await page.innerText(".cards"), /No branch data for 1 function/);
  for (const path of ["pages/", KERNELS]) assert.equal(await row(page, path).locator(".caveat").innerText(), "1");
  const check = async () => {
    assert.deepEqual(await page.locator("#unrun h2").allInnerTexts(), ["2 kernels never ran", "1 template instance never ran"]);
    for (const summary of await page.locator("#unrun summary code").all()) await summary.click();
    assert.deepEqual(await page.locator("#unrun li:visible").allInnerTexts(), [
      "void count_up<8>(int*)",
      "forgotten(int*)",
      "long twice<long>(long)",
    ]);
  };
  await check();
  await page.locator("#unrun a").nth(1).click();
  await page.waitForSelector(`#${lineOf("third gap")}:target`);
  await check();
  assert.match(await page.innerText(".cards"), /No branch data for 1 function/);
});

scenario("names and sources stay text", {}, async (page) => {
  await openFile(page, ODD);
  assert.equal(await page.innerText("h1"), ODD);
  await page.goBack();
  await openFile(page, KERNELS);
  assert.match(await page.innerText(`#${lineOf("<script>")}`), /<script>document.title = "run"<\/script>/);
  assert.equal(await page.title(), KERNELS);
});

scenario("without scripts every file is listed, and no page is wider than a phone", { javaScriptEnabled: false, viewport: { width: 390, height: 700 } }, async (page) => {
  const overflow = () => page.evaluate("document.documentElement.scrollWidth - innerWidth");
  assert.equal(await page.locator(".tree a:visible").count(), 2001);
  assert.equal(await page.locator("input:visible").count(), 0);
  assert.equal(await overflow(), 0);
  await page.goto(new URL(await row(page, KERNELS).locator("a").getAttribute("href"), INDEX).href);
  assert.equal(await page.locator(".listing code:visible").count(), source.filter(Boolean).length);
  assert.equal(await page.locator("button:visible").count(), 0);
  assert.equal(await overflow(), 0);
});

// Times the playground in Chromium: `node tests/playground/bench.mjs`, after `npm run build`.
import { loadavg } from "node:os";
import { shippedScenarios } from "../../js/test/support.mjs";
import { choose, editor, heavyPolicy, settled, start, write } from "./kit.mjs";

const [LOADS, EDITS] = [7, 40];
const { url, browser, stop } = await start();

function report(what, times) {
  const at = (share) => times.toSorted((a, b) => a - b)[Math.floor(share * (times.length - 1))].toFixed(0);
  console.log(`${what}: median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, worst ${at(1)} ms`);
}

/** In the page: the time at which the results next stop being busy, with the verdicts laid out. */
function watch() {
  window.nextVerdicts = () =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!document.querySelector('[aria-busy="false"] .step .code')?.offsetHeight) return;
        observer.disconnect();
        resolve(performance.now());
      });
      observer.observe(document, { subtree: true, attributeFilter: ["aria-busy"], childList: true });
    });
  window.first = window.nextVerdicts();
}

/** With an empty cache. */
async function load() {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  await page.addInitScript(watch);
  await page.goto(url);
  return { page, time: await page.evaluate(() => window.first) };
}

/** From a key going down to new verdicts. Each edit changes the text, so all is compiled and run again. */
async function edit(page) {
  await page.evaluate(() => {
    window.edited = new Promise((resolve) => {
      const time = async ({ timeStamp }) => {
        await new Promise((busy) =>
          new MutationObserver(busy).observe(document.querySelector("[aria-busy]"), { attributes: true }),
        );
        resolve((await window.nextVerdicts()) - timeStamp);
      };
      addEventListener("keydown", time, { once: true, capture: true });
    });
  });
  await page.keyboard.press("#");
  return page.evaluate(() => window.edited);
}

try {
  const loads = [];
  for (let round = 0; round < LOADS; round++) {
    const { page, time } = await load();
    loads.push(time);
    await page.close();
  }
  report("first verdict", loads);

  const { page } = await load();
  for (const name of shippedScenarios) {
    await choose(page, name);
    await editor(page).press("ControlOrMeta+End");
    const times = [];
    for (let round = 0; round < EDITS; round++) times.push(await edit(page));
    report(`an edit of ${name}`, times);
  }

  await write(page, heavyPolicy({ rules: 400, scenarios: 200 }));
  const gaps = await page.evaluate(async () => {
    const gaps = [];
    for (let last = performance.now(); document.querySelector('[aria-busy="true"]'); ) {
      await new Promise(requestAnimationFrame);
      gaps.push(performance.now() - last);
      last = performance.now();
    }
    return gaps;
  });
  await settled(page);
  report(`between frames, in a run of ${(gaps.reduce((a, b) => a + b) / 1000).toFixed(1)} s`, gaps);
  console.log(`load average ${loadavg()[0].toFixed(1)}`);
} finally {
  await stop();
}

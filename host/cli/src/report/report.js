// Search, filters and paging. All markup comes from the command: this only unpacks it and picks from it.

/** Matching entries that one step adds to the page, at least. */
const STEP = 200;

const [flows, filters, status, more, theme] = ["flows", "filters", "status", "more", "theme"].map((id) =>
  document.getElementById(id),
);
const plain = [...flows.children];
const chunks = [...document.querySelectorAll("script.chunk")];
const entriesOf = (card) => [...card.querySelector("ol").children];
const counted = (count) => `${count.toLocaleString("en")} ${count === 1 ? "entry" : "entries"}`;

async function unpack(chunk) {
  const packed = atob(chunk.textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < packed.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate-raw"))).text();
}

/** Parsing is the slow part of a search, so a chunk is first ruled out by its text. */
function mayMatch(html, { words, verdict, code }) {
  if (verdict && !html.includes(verdict === "broken" ? 'class="broken"' : `data-verdict="${verdict}"`))
    return false;
  if (code && !html.includes(`data-code="${code}"`)) return false;
  if (words.length === 0) return true;
  const text = html.replace(/<[^>]*>/g, "").toLowerCase();
  const entities = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };
  return words.every((word) => text.includes(word.replace(/[&<>"]/g, (sign) => entities[sign])));
}

async function cardsIn(chunk, query) {
  const [html, template] = [await unpack(chunk), document.createElement("template")];
  if (mayMatch(html, query)) template.innerHTML = html;
  return [...template.content.children];
}

function matches(entry, heading, { words, verdict, code }) {
  if (verdict === "broken" ? !entry.matches(".broken") : verdict && entry.dataset.verdict !== verdict)
    return false;
  if (code && entry.dataset.code !== code) return false;
  const text = words.length > 0 ? `${heading} ${entry.textContent}`.toLowerCase() : "";
  return words.every((word) => text.includes(word));
}

/** Adds the card if any of its entries match, with the others a click away. Gives the count of matches. */
function show(card, query) {
  const [entries, heading] = [entriesOf(card), card.querySelector("header").textContent];
  for (const entry of entries) entry.hidden = !matches(entry, heading, query);
  const others = entries.filter((entry) => entry.hidden);
  card.querySelector("button")?.remove();
  if (others.length === entries.length) return 0;
  if (others.length > 0) card.append(toggleFor(others));
  flows.append(card);
  return entries.length - others.length;
}

function toggleFor(entries) {
  const button = document.createElement("button");
  const label = () => `${entries[0].hidden ? "Show" : "Hide"} the rest (${counted(entries.length)})`;
  button.textContent = label();
  button.addEventListener("click", () => {
    for (const entry of entries) entry.hidden = !entry.hidden;
    button.textContent = label();
  });
  return button;
}

/** The search in hand. An older one stops when it finds that it has been replaced. */
let search;

function start() {
  const { text, verdict, code } = Object.fromEntries(new FormData(filters));
  const query = { words: text.toLowerCase().split(/\s+/).filter(Boolean), verdict, code };
  flows.replaceChildren();
  const shown = plain.reduce((sum, card) => sum + show(card, query), 0);
  search = { query, shown, next: 0, isNarrowed: Boolean(query.words.length || verdict || code) };
  return advance(search, STEP);
}

async function advance(own, goal) {
  own.isBusy = true;
  status.ariaBusy = "true";
  try {
    while (own.shown < goal && own.next < chunks.length) {
      status.textContent = `Searching… ${Math.floor((100 * own.next) / chunks.length)}%`;
      const cards = await cardsIn(chunks[own.next++], own.query);
      // Lets the browser paint and take input.
      await new Promise((resolve) => {
        const { port1, port2 } = new MessageChannel();
        port1.onmessage = resolve;
        port2.postMessage(null);
      });
      if (own !== search) return;
      for (const card of cards) own.shown += show(card, own.query);
    }
    status.textContent = progress(own);
  } catch (error) {
    status.textContent = `A part of this report cannot be unpacked: ${error.message}`;
  }
  more.hidden = own.next === chunks.length;
  own.isBusy = false;
  status.ariaBusy = "false";
}

function progress({ shown, next, isNarrowed }) {
  if (next < chunks.length)
    return `Showing the first ${counted(shown)}${isNarrowed ? " that match" : ""}. More may follow.`;
  return isNarrowed ? `${counted(shown)} ${shown === 1 ? "matches" : "match"}.` : "";
}

let typing;
filters.addEventListener("input", () => {
  status.ariaBusy = "true";
  search = undefined;
  clearTimeout(typing);
  typing = setTimeout(start, 150);
});
filters.addEventListener("submit", (event) => event.preventDefault());
more.addEventListener("click", () => search && !search.isBusy && advance(search, search.shown + STEP));

theme.addEventListener("click", () => {
  const { dataset } = document.documentElement;
  const now = dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  dataset.theme = now === "dark" ? "light" : "dark";
});

document.getElementById("rest")?.remove();
filters.hidden = theme.hidden = false;
start();

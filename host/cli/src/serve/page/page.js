// The approvals page. A model wrote much of what it shows, so all of it goes in as text.

const REFRESH_MILLIS = 3000;
/** What cannot be seen, or changes how its neighbours look. */
const UNSEEN = /([[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]--[ ]]+)/v;
const MODES = {
  approve: { button: "Approve", done: "Approved. It runs when it is sent again, if it still passes." },
  edit: { button: "Approve as edited", done: "Edited. It runs when it is sent again, if it still passes." },
  reject: { button: "Reject", done: "Rejected. It will not run." },
};

const find = (selector, root = document) => root.querySelector(selector);
const signIn = find("#sign-in");
/** By id. A card never moves or goes, so that no click lands on another call than was meant. */
const cards = new Map();
let headers = JSON.parse(sessionStorage.getItem("dimgate"));

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

/** The escapes are JSON's, so JSON keeps its meaning. */
function visible(text) {
  const escaped = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const shown = document.createDocumentFragment();
  for (const [index, part] of text.split(UNSEEN).entries())
    shown.append(index % 2 ? element("mark", part.replace(/./gs, escaped)) : part);
  return shown;
}

async function request(path, body) {
  const options = {
    method: body ? "POST" : "GET",
    headers: { ...headers, "Content-Type": "application/json" },
    body,
  };
  const response = await fetch(`v1/approvals${path}`, { ...options, redirect: "error" }).catch(() => {
    throw new Error("the server cannot be reached");
  });
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.detail ?? `status ${response.status}`), { status: response.status });
}

function describe(card, approval) {
  const { tool, reasons, args, agent, user, dfid, roles, secondPerson, createdAt, expiresAt } = approval;
  const [lines, pre] = [JSON.stringify(args, null, 2).split("\n"), find("pre", card)];
  find("h2", card).replaceChildren(visible(tool));
  find(".reasons", card).append(...reasons.map((reason) => element("li", visible(reason))));
  for (const line of lines) pre.append(visible(line), "\n");
  find("textarea", card).value = pre.textContent;
  const needs = [
    roles && `one of the roles ${roles.join(", ")}`,
    secondPerson && "somebody other than the user",
  ];
  const facts = {
    Agent: agent,
    User: user,
    Flow: dfid,
    Needs: needs.filter(Boolean).join("; "),
    Asked: new Date(createdAt).toLocaleString().replace(/\s/g, " "),
    Expires: new Date(expiresAt).toLocaleString().replace(/\s/g, " "),
  };
  for (const [name, value] of Object.entries(facts))
    if (value) find("dl", card).append(element("dt", name), element("dd", visible(value)));
}

function setMode(card, mode) {
  card.dataset.mode = mode;
  find(".editor", card).hidden = mode !== "edit";
  find(".rejection", card).hidden = mode !== "reject";
  find(".problem", card).replaceChildren();
  find("[name=send]", card).textContent = MODES[mode].button;
  for (const name of ["edit", "reject"]) find(`[name=${name}]`, card).hidden = mode !== "approve";
  find("[name=back]", card).hidden = mode === "approve";
  find(`[name=${{ approve: "edit", edit: "args", reject: "why" }[mode]}]`, card).focus();
}

function bodyOf(card) {
  const [type, typed] = [card.dataset.mode, (name) => find(`[name=${name}]`, card).value.trim() || undefined];
  const body = JSON.stringify({
    type,
    why: typed("why"),
    message: type === "reject" ? typed("message") : undefined,
  });
  if (type !== "edit") return body;
  try {
    JSON.parse(typed("args"));
  } catch (error) {
    throw new Error(`the arguments are not JSON: ${error.message}`);
  }
  // As typed, since parsing would hide a repeated key and round a long number.
  return `${body.slice(0, -1)},"args":${typed("args")}}`;
}

function close(card, outcome) {
  find("fieldset", card).disabled = true;
  Object.assign(find(".outcome", card), { hidden: false, textContent: outcome });
}

async function send(card, id) {
  const fields = find("fieldset", card);
  fields.disabled = true;
  try {
    await request(`/${encodeURIComponent(id)}`, bodyOf(card));
    find(".problem", card).replaceChildren();
    close(card, MODES[card.dataset.mode].done);
    card.focus();
    refresh();
  } catch (error) {
    fields.disabled = false;
    find(".problem", card).replaceChildren("Not answered: ", visible(error.message));
    find("[name=send]", card).focus();
  }
}

function cardOf(approval) {
  const card = find("#approval").content.firstElementChild.cloneNode(true);
  card.dataset.mode = "approve";
  describe(card, approval);
  find("[name=send]", card).onclick = () => send(card, approval.id);
  for (const [name, mode] of Object.entries({ edit: "edit", reject: "reject", back: "approve" }))
    find(`[name=${name}]`, card).onclick = () => setMode(card, mode);
  return card;
}

function show({ tenant, approver, approvals }) {
  signIn.hidden = true;
  find("#who").hidden = false;
  const roles = approver.roles.length > 0 ? ` (${approver.roles.join(", ")})` : "";
  find("#who span").replaceChildren(visible(`${approver.name}${roles} at ${tenant}`));
  for (const approval of approvals.filter(({ id }) => !cards.has(id)))
    cards.set(approval.id, find("#list").appendChild(cardOf(approval)));
  const waiting = new Set(approvals.map(({ id }) => id));
  for (const [id, card] of cards)
    if (!waiting.has(id) && !find("fieldset", card).disabled) close(card, "Answered elsewhere, or expired.");
  const status = ["No call waits.", "1 call waits."][waiting.size] ?? `${waiting.size} calls wait.`;
  // A screen reader would say it again at each refresh.
  if (find("#status").textContent !== status) find("#status").textContent = status;
}

function signOut() {
  headers = null;
  sessionStorage.removeItem("dimgate");
  cards.clear();
  for (const part of ["#list", "#status"]) find(part).replaceChildren();
  find("#who").hidden = true;
  signIn.hidden = false;
  signIn.elements.key.focus();
}

let refreshes = 0;

async function refresh() {
  if (!headers) return;
  const turn = ++refreshes;
  const answer = await request("").catch((error) => error);
  if (turn !== refreshes || !headers) return;
  const failed = answer instanceof Error;
  find("#problem").replaceChildren(...(failed ? ["Cannot list approvals: ", visible(answer.message)] : []));
  if (!failed) {
    signIn.reset();
    return show(answer);
  }
  if (answer.message.includes("X-Shield-Proxy-Token")) find("#proxy").hidden = false;
  if (answer.status === 401 || answer.status === 403) signOut();
}

/** Each wait starts when an answer has come, so that a slow server's answers are not all overtaken. */
async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, REFRESH_MILLIS);
}

signIn.onsubmit = (event) => {
  event.preventDefault();
  const { key, proxy } = signIn.elements;
  headers = { "X-API-Key": key.value.trim(), "X-Shield-Proxy-Token": proxy.value.trim() };
  sessionStorage.setItem("dimgate", JSON.stringify(headers));
  refresh();
};
find("#who button").onclick = signOut;
if (!headers) signOut();
poll();

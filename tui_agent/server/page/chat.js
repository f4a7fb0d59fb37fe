// The transcript.

import { get } from "./api.js";
import { $, el, keep, visible } from "./dom.js";
import { onChange, refresh, state } from "./state.js";
import { hunks, parsed, prose } from "./text.js";

const [scroll, list, live] = [$("#scroll"), $("#messages"), $("#live")];
const calls = new Map();
let shown = { key: "" };
let following = true;

// Our own scrolling is reported a frame late, when the end may have moved on again.
let scrolledTo = 0;
scroll.onscroll = () => {
  const atEnd = scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < 80;
  following = atEnd || (following && scroll.scrollTop >= scrolledTo);
};
const resized = new ResizeObserver(() => {
  if (!following) return;
  scroll.scrollTop = scroll.scrollHeight;
  scrolledTo = scroll.scrollTop;
});
for (const node of [scroll, ...scroll.children]) resized.observe(node);

onChange(async () => {
  const { sessionId, agentId, session } = state;
  if (shown.key !== `${sessionId} ${agentId}`) {
    shown = { key: `${sessionId} ${agentId}`, after: null, earlier: null };
    following = true;
    calls.clear();
    list.replaceChildren();
    live.replaceChildren();
  }
  if (sessionId) {
    const { messages, earlier } = await get("history", { sessionId, agentId, after: shown.after });
    const nodes = await drawn(messages);
    for (const streamed of [...live.children]) if (streamed.stored <= session.seq) streamed.remove();
    list.append(nodes);
    shown.earlier ??= earlier;
    shown.after = messages.at(-1)?.seq ?? shown.after;
  }
  $("#earlier").hidden = !shown.earlier;
  const queued = agentId === "root" && session ? session.queued : [];
  keep($("#queued"), queued, (text) => el("div.message.user.queued", { title: "Queued" }, text));
  $("#welcome").hidden = list.children.length + queued.length > 0;
});

$("#earlier").onclick = async () => {
  const [mine, { sessionId, agentId }] = [shown, state];
  $("#earlier").hidden = true;
  const { messages, earlier } = await get("history", { sessionId, agentId, before: mine.earlier });
  const nodes = await drawn(messages);
  if (mine === shown) list.prepend(nodes);
  mine.earlier = earlier;
  await refresh();
};

/** Something for the reader alone, such as a slash command's reply. */
export function aside(node) {
  following = true;
  list.append(node);
  $("#welcome").hidden = true;
}

/** Streamed text stays until the stored reply is drawn in its place. */
export function hearLive({ type, seq, event }) {
  if (event.agent_id !== state.agentId) return;
  const open = [...live.children].find((node) => !node.stored);
  if (type === "Delta" && event.kind === "text") {
    (open ?? live.appendChild(el("div"))).append(visible(event.text));
  } else if (type === "Retrying") open?.remove();
  else if (open && (type === "ReplyReceived" || type === "TurnEnded")) open.stored = seq;
}

async function drawn(messages) {
  const nodes = new DocumentFragment();
  for (const message of messages) nodes.append(...nodesOf(message).filter(Boolean));
  await parsed();
  return nodes;
}

function nodesOf(message) {
  const { role, text } = message;
  if (role === "user") return [el("div.message.user", {}, text)];
  if (role === "notice") return [el("div.message.note", {}, text)];
  if (role === "runtime") return [folded("to the agent", text.split("\n", 1)[0], el("pre", {}, text))];
  const cards = message.calls.map((call) => {
    const card = folded(call.name, call.subject, el("pre", {}, JSON.stringify(call.input, null, 2)));
    card.classList.add("running");
    calls.set(call.id, card);
    return card;
  });
  if (role === "assistant") return [text && el("div.message", {}, prose(text)), ...cards];
  if (!calls.has(message.callId)) calls.set(message.callId, (cards[0] = folded("result", "")));
  const card = calls.get(message.callId);
  card.className = `tool ${message.status}`;
  card.firstChild.append(el("small", {}, message.summary || message.status));
  card.lastChild.append(message.diff ? hunks(message.diff) : el("pre", {}, text));
  return cards;
}

function folded(name, subject, body) {
  const summary = el("summary", {}, el("b", {}, name), el("span", {}, subject));
  return el("details.tool", {}, summary, el("div", {}, body));
}

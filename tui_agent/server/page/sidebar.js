// Sessions and search, skills, memory and status.

import { get } from "./api.js";
import { $, current, el, entry, keep, titled } from "./dom.js";
import { onChange, openSession, refresh, state } from "./state.js";

const SESSIONS_SHOWN = 100;
const search = $("#search");
const nothing = (text) => el("div.entry.muted", {}, text);
const when = (at) => new Date(at * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

let hits = [];

search.oninput = async () => {
  const q = search.value.trim();
  const found = q ? await get("search", { q }) : [];
  if (q === search.value.trim()) hits = found;
  await refresh();
};

onChange(() => {
  const rows = search.value.trim()
    ? hits.map((hit) => [hit.session_id, hit.agent_id, hit.title, hit.snippet, false, hit.seq])
    : state.sessions.slice(0, SESSIONS_SHOWN).map((row) => {
        const detail = row.waiting ? `${row.waiting} waiting for you` : row.busy ? "Working" : when(row.updated_at);
        return [row.session_id, "root", row.title, detail, row.session_id === state.sessionId];
      });
  const draw = ([id, agentId, title, detail, on, at = null]) =>
    current(entry(title || id, detail, () => openSession(id, { agentId, at })), on);
  keep($("#sessions"), rows, draw, nothing(search.value.trim() ? "No message matches." : "No session yet."));
  drawStatus(state.status, state.session);
});

function drawStatus(status, session) {
  $("#project").replaceChildren(el("span", { title: status.project }, status.project.split("/").pop()));
  const facts = [["Model", session?.model || status.model || "not set"]];
  if (session) {
    const { input, output, cache_read, cache_write } = session.usage;
    facts.push(["Mode", session.mode], ["Tokens", (input + output + cache_read + cache_write).toLocaleString()]);
    facts.push(["Cost", session.costText]);
    // A badge is worded to stand alone, as in "no sandbox".
    const beside = (name, word) => ({ [name]: "on", [`no ${name}`]: "off" })[word] ?? word;
    facts.push(...Object.entries(session.badges).map(([name, word]) => [titled(name), beside(name, word)]));
    facts.push(...session.warnings.map((warning) => ["Warning", warning]));
  }
  facts.push(["Version", status.version]);
  keep($("#status"), facts.flatMap(([name, value]) => [["dt", name], ["dd", value]]), ([tag, text]) => el(tag, {}, text));
}

function listing(name, draw, otherwise) {
  const node = $(`#${name}`);
  node.ontoggle = async () => node.open && keep(node.lastElementChild, await get(name), draw, nothing(otherwise));
}
listing("skills", ({ name, description }) => entry(name, description), "No skill is installed.");
listing("memory", ({ kind, text }) => entry(text, kind), "Nothing is remembered yet.");

$("#new").onclick = () => openSession(null, { left: state.sessionId ?? state.left }).then(() => $("#prompt").focus());
$("#menu").onclick = $("#scrim").onclick = () => document.body.classList.toggle("drawer");
addEventListener("keydown", ({ key }) => key === "Escape" && document.body.classList.remove("drawer"));

// The prompt, and slash commands.

import { get, post } from "./api.js";
import { aside } from "./chat.js";
import { $, el, entry, keep } from "./dom.js";
import { act, onChange, openSession, state } from "./state.js";
import { prose } from "./text.js";

const prompt = $("#prompt");
let commands;

// The link of a restarted server loads the page anew.
prompt.value = sessionStorage.draft ?? "";
addEventListener("pagehide", () => (sessionStorage.draft = prompt.value));

function draft(...texts) {
  prompt.value = [...texts, prompt.value].filter(Boolean).join("\n\n");
}

async function send(query) {
  const [, name] = /^\/([\w:-]+)(?:\s|$)/.exec(query) ?? [];
  if (name && !(await get("commands")).some((command) => command.name === name)) {
    throw new Error(`There is no command /${name} here. Type / to see them.`);
  }
  const answer = await post("chat", { sessionId: state.sessionId, query, wait: false, delivery: "steer" });
  openSession(answer.sessionId).then(() => {
    const options = answer.options.map(({ label, detail, line }) => entry(label, detail, () => send(line)));
    if (answer.reply || options.length) {
      aside(el("div.card.message", {}, el("small", {}, query), answer.reply && prose(answer.reply), options));
    }
    draft(answer.draft);
  });
}

$("#composer").onsubmit = async (event) => {
  event.preventDefault();
  const query = prompt.value;
  if (!query.trim()) return;
  prompt.value = "";
  prompt.oninput();
  await send(query).catch((error) => {
    draft(query);
    throw error;
  });
};

prompt.onkeydown = (event) => {
  const keyboard = matchMedia("(pointer: fine)").matches;
  if (event.key === "Enter" && keyboard && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    $("#composer").requestSubmit();
  }
};

prompt.oninput = async () => {
  const naming = /^\/\S*$/.test(prompt.value);
  commands = naming ? (commands ?? get("commands")) : null;
  const fitting = ((await commands) ?? []).filter(
    ({ name }) => prompt.value && `/${name}`.startsWith(prompt.value),
  );
  keep($("#hints"), fitting, ({ name, hint, summary }) =>
    entry(`/${name} ${hint}`, summary, () => {
      prompt.value = `/${name} `;
      prompt.focus();
      return prompt.oninput();
    }),
  );
};

$("#stop").onclick = async () => {
  const everyone = !state.session.agents[0].busy;
  draft(...(await act("interrupt", { everyone })).withdrawn);
};
$("#retry").onclick = () => act("retry");

onChange(() => {
  const { busy, outcome, agents } = state.session ?? {};
  $("#stop").hidden = !busy;
  $("#stop").textContent = agents?.[0].busy ? "Stop" : "Stop all";
  $("#retry").hidden = busy || !["failed", "suspended"].includes(outcome);
  prompt.placeholder = state.agentId === "root" ? "Message the agent" : "Message the main agent";
});

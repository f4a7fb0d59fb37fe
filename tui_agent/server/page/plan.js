// The plan and the blackboard.

import { $, button, el, empty, keep, pill } from "./dom.js";
import { setDraft, withDraft } from "./drafts.js";
import { openReport } from "./review.js";
import { act, onChange, onMove, openSession, state, tasks } from "./state.js";
import { prose } from "./text.js";

const WORKING = ["dispatched", "running"];
const STARTABLE = ["pending", "failed", "cancelled"];
const AGENT_CONSENT = "external_agent"; // The topic of the question before another agent's first use.
const OUTPUT_LINES = 6;

onChange(() => {
  const { title, goal, steps } = state.plan;
  const landed = new Set(tasks().filter((task) => task.status === "merged").map(({ id }) => id));
  const [merged, isMerged] = [landed.size, (id) => landed.has(id)];
  const childOf = ({ id }) => state.session.agents.findLast(({ taskId }) => taskId === id)?.id;
  const checks = (state.plan.checks ?? []).toSorted((a, b) => (b.stage === "running") - (a.stage === "running"));
  const checkOf = ({ id }) => checks.find(({ task_ids }) => task_ids.includes(id));
  const rows = steps.flatMap((step, at) => [
    { step: `${at + 1}. ${step.title} · ${step.status}` },
    ...step.tasks.map((task) => {
      const [check, agentId] = [checkOf(task), childOf(task)];
      const active = step.status === "active" && task.depends_on.every(isMerged);
      return { task, check, agentId, active, asking: needsUser(task, check, agentId) };
    }),
  ]);
  const heading = steps.length ? [{ title, goal, merged, all: tasks().length }] : [];
  keep($("#plan"), [...heading, ...rows], row, empty("No plan yet", "Give a goal with several parts, and the agent makes one."));
  keep($("#posts"), state.posts, note, empty("Nothing is posted", "Agents share findings and blockers here."));
  $("#posting").hidden = !state.sessionId;
});

/** A task may name its role in any letter case, and with or without a plugin's prefix. */
const plainName = (role) => role.toLowerCase().split(":").at(-1);

/** As in the terminal: its child or its check waits for an answer, or its agent for consent. */
function needsUser({ status, paused, role }, check, agentId) {
  const working = WORKING.includes(status) && !paused;
  const holdsUp = ({ agent_id, topic, data }) =>
    topic === AGENT_CONSENT ? working && data.roles.map(plainName).includes(plainName(role)) : (working || check) && agent_id === agentId;
  return state.inbox.some((item) => item.blocking && holdsUp(item));
}

function row({ step, task, check, agentId, active, asking, title, goal, merged, all }) {
  if (task) return card(task, check, agentId, active, asking);
  if (step) return el("h3", {}, step);
  const progress = el("progress", { value: merged, max: all || 1, ariaLabel: "Tasks merged" });
  return el("div", {}, el("h2", {}, title), el("div.muted", {}, `${goal} · ${merged} of ${all} merged`), progress);
}

function card(task, check, agentId, active, asking) {
  const status = asking ? el("span.pill.waiting", {}, "needs you") : pill(task.paused ? "paused" : task.status);
  const taskId = task.id;
  const facts = [taskId, task.attempt > 1 && `attempt ${task.attempt}`, task.depends_on.length && `after ${task.depends_on.join(", ")}`];
  return el(
    "div.card",
    {},
    el("div.head", {}, el("b.grow", {}, task.title), status),
    el("div.muted", {}, prose(task.note || task.report?.summary || task.goal)),
    check && el("pre", {}, progressOf(check)),
    el(
      "div.row",
      {},
      el("small.grow", {}, facts.filter(Boolean).join(" · ")),
      task.report && button("Review", () => openReport(taskId)),
      agentId && button("Talk", () => openSession(state.sessionId, { agentId })),
      WORKING.includes(task.status) && button("Cancel", () => act("cancel", { taskId })),
      active && STARTABLE.includes(task.status) && button("Start", () => act("dispatch", { taskId })),
    ),
  );
}

function progressOf({ stage, command, machine, output }) {
  const label = stage === "queued" ? "Check queued" : machine ? `Checking on ${machine}` : "Checking";
  return [`${label}: ${command}`, ...output.trimEnd().split("\n").slice(-OUTPUT_LINES)].join("\n");
}

function note({ id, author, kind, message, to, reply_to, attachments, excerpts }) {
  const facts = [`#${id}`, to.length && `to ${to.join(", ")}`, reply_to && `in reply to #${reply_to}`];
  const attached = (path, at) =>
    el("details.file", {}, el("summary", {}, path), el("pre", {}, excerpts[at] || "This attachment has no text to show."));
  return el(
    "div.card",
    {},
    el("div.head", {}, el("b", {}, author), el("small.grow", {}, facts.filter(Boolean).join(" · ")), pill(kind)),
    prose(message),
    attachments.map(attached),
  );
}

const [words, submit] = $("#posting").elements;
onMove(() => withDraft(words, `post ${state.sessionId}`));

$("#posting").onsubmit = async (event) => {
  event.preventDefault();
  const [message, key] = [words.value, words.draftKey];
  submit.disabled = true;
  try {
    await act("blackboard", { message });
    if (words.draftKey === key && words.value === message) setDraft(words, "");
  } finally {
    submit.disabled = false;
  }
};

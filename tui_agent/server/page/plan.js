// The plan and the blackboard.

import { $, button, el, empty, keep, pill } from "./dom.js";
import { openReport } from "./review.js";
import { act, onChange, state, tasks } from "./state.js";
import { prose } from "./text.js";

const WORKING = ["dispatched", "running"];
const STARTABLE = ["pending", "failed", "cancelled"];

onChange(() => {
  const { title, goal, steps } = state.plan;
  const landed = new Set(tasks().filter((task) => task.status === "merged").map(({ id }) => id));
  const [merged, isMerged] = [landed.size, (id) => landed.has(id)];
  const rows = steps.flatMap((step, at) => [
    { step: `${at + 1}. ${step.title} · ${step.status}` },
    ...step.tasks.map((task) => ({ task, active: step.status === "active" && task.depends_on.every(isMerged) })),
  ]);
  const heading = steps.length ? [{ title, goal, merged, all: tasks().length }] : [];
  keep($("#plan"), [...heading, ...rows], row, empty("No plan yet", "Give a goal with several parts, and the agent makes one."));
  keep($("#posts"), state.posts, note, empty("Nothing is posted", "Agents share findings and blockers here."));
  $("#posting").hidden = !state.sessionId;
});

function row({ step, task, active, title, goal, merged, all }) {
  if (task) return card(task, active);
  if (step) return el("h3", {}, step);
  const progress = el("progress", { value: merged, max: all || 1, ariaLabel: "Tasks merged" });
  return el("div", {}, el("h2", {}, title), el("div.muted", {}, `${goal} · ${merged} of ${all} merged`), progress);
}

function card(task, active) {
  const taskId = task.id;
  const facts = [taskId, task.attempt > 1 && `attempt ${task.attempt}`, task.depends_on.length && `after ${task.depends_on.join(", ")}`];
  return el(
    "div.card",
    {},
    el("div.head", {}, el("b.grow", {}, task.title), pill(task.paused ? "paused" : task.status)),
    el("div.muted", {}, prose(task.note || task.report?.summary || task.goal)),
    el(
      "div.row",
      {},
      el("small.grow", {}, facts.filter(Boolean).join(" · ")),
      task.report && button("Review", () => openReport(taskId)),
      WORKING.includes(task.status) && button("Cancel", () => act("cancel", { taskId })),
      active && STARTABLE.includes(task.status) && button("Start", () => act("dispatch", { taskId })),
    ),
  );
}

const note = ({ author, kind, message }) =>
  el("div.card", {}, el("div.head", {}, el("b.grow", {}, author), pill(kind)), prose(message));

$("#posting").onsubmit = async (event) => {
  event.preventDefault();
  await act("blackboard", { message: event.target[0].value });
  event.target.reset();
};

// What the page shows. The server holds the truth: after each event, the page reads it again.

import { get, post } from "./api.js";
import { $ } from "./dom.js";

const NO_WORK = { plan: { steps: [] }, inbox: [], posts: [] };

export const state = { sessionId: null, agentId: "root", online: false, sessions: [], ...NO_WORK };
export const tasks = () => state.plan.steps.flatMap((step) => step.tasks);

const views = [];
export const onChange = (draw) => views.push(draw);

let reading = null;
let stale = false;

/** One reading at a time, and one more for whatever happened meanwhile. */
export function refresh() {
  stale = true;
  return (reading ??= (async () => {
    try {
      while (stale) {
        stale = false;
        await read();
        if (stale) await new Promise((resume) => setTimeout(resume, 100));
      }
    } finally {
      reading = null;
    }
  })());
}

async function read() {
  const { sessionId } = state;
  const [sessions, status, plan, inbox, posts] = await Promise.all([
    get("sessions"),
    get("status", { sessionId }),
    ...(sessionId ? ["plan", "inbox", "blackboard"].map((path) => get(path, { sessionId })) : []),
  ]);
  if (sessionId !== state.sessionId) return;
  const work = sessionId ? { plan, inbox, posts } : NO_WORK;
  Object.assign(state, work, { sessions, status, session: sessionId && status.session });
  await Promise.all(views.map((draw) => draw()));
}

/** With null, a session that starts with its first message. */
export function openSession(sessionId, agentId = "root") {
  Object.assign(state, { sessionId, agentId });
  document.body.classList.remove("drawer");
  return refresh();
}

/** Send a command to the session on show. */
export async function act(path, body = {}) {
  const result = await post(path, { sessionId: state.sessionId, ...body });
  await refresh();
  return result;
}

export function showTab(tab) {
  $("#toast").hidden = true;
  Object.assign(document.body.dataset, tab === "chat" ? { tab } : { tab, panel: tab });
  return refresh();
}

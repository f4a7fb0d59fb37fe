// What waits for a decision. An item is drawn from its fields alone.

import { $, button, el, empty, keep, pill, titled } from "./dom.js";
import { openReport } from "./review.js";
import { act, onChange, state } from "./state.js";
import { hunks, prose } from "./text.js";

const DRAW = { markdown: prose, diff: hunks };

onChange(() => {
  const { inbox } = state;
  keep($("#inbox"), inbox, card, empty("Nothing waits", "Requests, questions and reports come here."));
  keep($("#asking"), inbox.filter((item) => item.blocking).slice(0, 1), card);
  $("nav [data-tab=inbox] .count").textContent = inbox.length || "";
});

function card(item) {
  const question = item.kind === "question";
  const wordy = item.choices.find((choice) => choice.text_prompt);
  const wanted = wordy && (question ? wordy.text_prompt : `${titled(wordy.label)}: ${wordy.text_prompt}`);
  const words = wanted && el("input", { placeholder: wanted, ariaLabel: wanted });
  const answer = (choices) =>
    act("answer", {
      itemId: item.id,
      choice: choices.map(({ id }) => id).join(","),
      text: choices.includes(wordy) ? words.value : "",
    });
  const rows = (question ? options : verdicts)(item, wordy, words, answer);
  const reviewable = item.task_id && ["report", "conflict", "permission"].includes(item.kind) && item.agent_id === "root";
  if (reviewable) rows.at(-1).append(button("Read the diff", () => openReport(item.task_id)));
  return el(
    `div.card.${item.blocking ? "blocking" : ""}`,
    {},
    el("div.head", {}, el("b.grow", {}, item.title), pill(item.kind)),
    item.detail && (DRAW[item.syntax]?.(item.detail) ?? el("pre", {}, item.detail)),
    item.reason && el("small", {}, item.reason.endsWith(".") ? item.reason : `Asked because ${item.reason}.`),
    rows,
  );
}

function verdicts({ choices }, wordy, words, answer) {
  const buttons = choices.map((choice, at) => button(titled(choice.label), () => answer([choice]), at ? "" : "primary"));
  sendsOnEnter(words, buttons[choices.indexOf(wordy)]);
  return [words, el("div.row", {}, buttons)];
}

/** Typed words go along with the ticked options, or stand in for any. */
function options({ choices, multiple }, wordy, words, answer) {
  const offered = choices.filter((choice) => choice !== wordy);
  const boxes = multiple ? offered.map(() => el("input", { type: "checkbox" })) : [];
  const shown = offered.map((choice, at) =>
    multiple ? el("label.entry", {}, boxes[at], ` ${choice.label}`) : button(choice.label, () => answer([choice])),
  );
  const send = button(
    "Answer",
    () => {
      const given = [...offered.filter((_, at) => boxes[at]?.checked), ...(words?.value.trim() ? [wordy] : [])];
      if (!given.length) throw new Error("Choose or write an answer first.");
      return answer(given);
    },
    "primary",
  );
  sendsOnEnter(words, send);
  return [el(multiple ? "div" : "div.row", {}, shown), el("div.row", {}, words, (words || multiple) && send)];
}

function sendsOnEnter(input, send) {
  input?.addEventListener("keydown", ({ key, isComposing }) => {
    if (key === "Enter" && !isComposing && input.value.trim()) send.click();
  });
}

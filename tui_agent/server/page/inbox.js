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
  const wordy = item.choices.find((choice) => choice.text_prompt);
  const wanted = wordy && (item.kind === "question" ? wordy.text_prompt : `${titled(wordy.label)}: ${wordy.text_prompt}`);
  const words = wanted && el("input", { placeholder: wanted, ariaLabel: wanted });
  const answer = (choices) =>
    act("answer", {
      itemId: item.id,
      choice: choices.map(({ id }) => id).join(","),
      text: choices.some((choice) => choice.text_prompt) ? words.value : "",
    });
  const reviewable = item.task_id && ["report", "conflict", "permission"].includes(item.kind) && item.agent_id === "root";
  return el(
    `div.card.${item.blocking ? "blocking" : ""}`,
    {},
    el("div.head", {}, el("b.grow", {}, item.title), pill(item.kind)),
    item.detail && (DRAW[item.syntax]?.(item.detail) ?? el("pre", {}, item.detail)),
    item.reason && el("small", {}, `Asked because ${item.reason}.`),
    words,
    el(
      "div.row",
      {},
      item.multiple ? several(item.choices, answer) : one(item, answer),
      reviewable && button("Read the diff", () => openReport(item.task_id)),
    ),
  );
}

function one(item, answer) {
  const first = item.kind === "question" ? null : item.choices[0];
  const label = ({ label }) => (first ? titled(label) : label);
  return item.choices.map((choice) => button(label(choice), () => answer([choice]), choice === first ? "primary" : ""));
}

function several(choices, answer) {
  const boxes = choices.map(() => el("input", { type: "checkbox" }));
  const send = button("Answer", () => answer(choices.filter((_, at) => boxes[at].checked)), "primary");
  return [...choices.map(({ label }, at) => el("label.entry", {}, boxes[at], ` ${label}`)), send];
}

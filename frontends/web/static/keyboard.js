// Playing by keyboard.

import { byId } from "./dom.js";

/** @type {Record<string, number>} */
const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

/** Call after a redraw. If the focused element was removed, the prompt takes the focus. */
export function catchFocus() {
  const focused = document.activeElement;
  if (focused === document.body || !focused?.getClientRects().length) {
    byId("prompt").focus({ preventScroll: true });
  }
}

/** Whether the focus is on the prompt, so that moving it does not interrupt the player. */
export const focusIsFree = () => document.activeElement === byId("prompt");

/** @param {Element} within @param {FocusOptions} [options] */
export function focusChoice(within, options) {
  const choice = within.querySelector("button.picked") ?? within.querySelector("button");
  if (choice instanceof HTMLElement) choice.focus(options);
}

/** @param {KeyboardEvent} event */
function moveWithArrows(event) {
  const buttons = [...document.querySelectorAll("#choices button, #hand button")];
  const at = buttons.indexOf(/** @type {Element} */ (event.target));
  if (at < 0 || !STEPS[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  /** @type {HTMLElement} */ (buttons.at((at + STEPS[event.key]) % buttons.length)).focus();
}

export function prepareKeyboard() {
  addEventListener("keydown", moveWithArrows);
  // The focus moves to the next choice, so holding Enter down would make one choice after another.
  addEventListener("keydown", (event) => {
    if (event.repeat && event.key === "Enter") event.preventDefault();
  });
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.addEventListener("close", catchFocus);
  }
}

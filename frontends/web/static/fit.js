// Draws the web table at the largest size at which all of it fits in the window.

import { byId } from "./dom.js";

/** Scales for the table and the hand, from 1 (largest) to 0. The hand shrinks first. */
const SIZES = [
  { table: 1, hands: [1, 0.7, 0.4] },
  { table: 0.7, hands: [0.6, 0.3] },
  { table: 0.4, hands: [0.5, 0.2] },
  { table: 0, hands: [0.5, 0.2] },
  { table: 0.3, hands: [0] },
  { table: 0, hands: [0, 0] },
].flatMap(({ table, hands }) => hands.map((hand) => [table, hand]));
const felt = byId("felt");
const parts = [felt, ...["seats", "middle", "hand"].map(byId)];
let size = 0;
let fitted = "";

function fit() {
  // Grow only when the window or the hand changes, so that the layout does not jump at every tap.
  const cards = felt.querySelectorAll("#hand .card").length;
  const now = `${felt.clientWidth} ${felt.clientHeight} ${cards} ${felt.className} ${!byId("result")}`;
  if (now !== fitted) size = 0;
  for (; ; size++) {
    const [table, hand] = SIZES[size];
    felt.style.cssText = `--room: ${table}; --hand-room: ${hand}`;
    felt.toggleAttribute("data-snug", table < 1);
    felt.toggleAttribute("data-tight", !hand);
    felt.toggleAttribute("data-bare", !table);
    const least = felt.toggleAttribute("data-least", size === SIZES.length - 1);
    if (least || parts.every((part) => part.scrollHeight <= part.clientHeight)) break;
  }
  fitted = now;
}

export function keepFitted() {
  new ResizeObserver(fit).observe(felt);
  const changes = { subtree: true, childList: true, attributeFilter: ["hidden"] };
  new MutationObserver(fit).observe(felt, changes);
}

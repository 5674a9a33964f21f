// Opponents for people: the grandmaster, made forgetful, as in policies/levels.py.
import { KINDS, LEVEL_TEMPERATURE } from "./generated.js";
import { softmax } from "./sampling.js";

/** @import { Logged } from "./types.d.ts" */

/**
 * It forgets the asks before the latest `span`, but keeps its own misses until the card changes
 * hands.
 * @param {Logged[]} events newest first @param {number} observer @param {number} span
 */
export function remembered(events, observer, span) {
  const moved = new Set();
  let asks = 0;
  return events.map(({ kind, seat, card }) => {
    if (kind !== KINDS.hit && kind !== KINDS.miss) return true;
    if (kind === KINDS.hit) moved.add(card);
    return ++asks <= span + ((card + 1) % 7) / 7 || (seat === observer && !moved.has(card));
  });
}

/**
 * A level's own logits for the legal moves. In a lapse it makes any of them.
 * @param {number[]} logits @param {number} lapse
 */
export function lapsing(logits, lapse) {
  return softmax(logits, LEVEL_TEMPERATURE).map((planned) =>
    Math.log(Math.max((1 - lapse) * planned + lapse / logits.length, 1e-30)),
  );
}

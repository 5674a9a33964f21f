// The canonical order of the cards for `hand` and `events`. It matches envs/spec/order.py.
import { range } from "./arrays.js";
import { scramble, word } from "./sampling.js";

/** @import { View } from "./types.d.ts" */

/** The card to show in each place. @param {View} view @param {boolean} canonical */
export function cardOrder(view, canonical) {
  const { players, deck, ruleSet } = view.rules;
  if (!canonical) return range(deck.cards.length);
  const hand = [...view.hand].reduce((bits, card) => bits | (1n << BigInt(card)), 0n);
  const sizes = range(players).reduce(
    (digits, step) => digits * 64n + BigInt(view.sizes[(view.seat + step) % players]),
    0n,
  );
  return ruleSet.orderCards(view, Number(scramble(word(scramble(hand) + sizes)) >> 34n));
}

/**
 * The indices, best first. A hash of `salt` and the index breaks ties.
 * @param {number[]} indices @param {(index: number) => number} score @param {number} salt
 */
export function bestFirst(indices, score, salt) {
  const key = (/** @type {number} */ index) => {
    const mixed = Math.imul(salt + index, 0x9e3779b1);
    const lot = Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b) >>> 22;
    return (score(index) << 16) | (lot << 6) | ((index ^ salt) & 63);
  };
  return [...indices].sort((one, other) => key(other) - key(one));
}

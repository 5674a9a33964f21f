// From scores to probabilities, and to the index of one move.
import { sum } from "./arrays.js";

/** @param {number[]} scores @param {number} temperature */
export function softmax(scores, temperature) {
  const top = Math.max(...scores);
  const weights = scores.map((score) => Math.exp((score - top) / temperature));
  const total = sum(weights);
  return weights.map((weight) => weight / total);
}

export const word = (/** @type {bigint} */ number) => BigInt.asUintN(64, number);

/** SplitMix64's mixer. @param {bigint} bits */
export function scramble(bits) {
  bits = word((bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n);
  bits = word((bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
  return bits ^ (bits >> 31n);
}

/** A function that samples an index from a list of probabilities. @param {number} seed */
export function sampler(seed) {
  let state = scramble(BigInt(seed));
  return (/** @type {number[]} */ chances) => {
    state = word(state + 0x9e3779b97f4a7c15n);
    let rest = Number(scramble(state) >> 11n) / 2 ** 53;
    const index = chances.findIndex((chance) => (rest -= chance) < 0);
    return index < 0 ? chances.indexOf(Math.max(...chances)) : index;
  };
}

/**
 * The index of the top score. A hash of the actions breaks ties, as in Python. Always taking the
 * first tied card would tell the other players which cards the seat holds.
 * @param {number[]} scores @param {number[]} actions
 */
export function best(scores, actions) {
  const top = Math.max(...scores);
  const ties = [...scores.keys()].filter((index) => scores[index] >= top - 1e-5);
  ties.sort((one, other) => actions[one] - actions[other]);
  const digest = [...actions]
    .sort((one, other) => one - other)
    .reduce((hash, action) => word(hash * 1099511628211n + BigInt(action + 1)), 0n);
  return ties[Number(scramble(digest) % BigInt(ties.length))];
}

// Corrections to a network's chance of winning. policies/win_chance.py explains them.
import { range, sum } from "./arrays.js";

/** @import { View } from "./types.d.ts" */
/**
 * Each side's best and worst possible final score, starting with the mover's. The lowest score wins.
 * @typedef {[best: number[], worst: number[]]} ScoreBounds
 */

const [SHORT_HAND_EDGE, CARDS_A_TURN, STUCK_CARDS] = [1.2, 0.87, 0.29];
const [THIS_HAND_VARIANCE, LATER_HAND_VARIANCE] = [1.9, 0.54];
const [SHARPNESS, SHARPEST_PLAYERS] = [0.2, 5];

/** @param {View} view @param {number[]} values One for each seat. */
const fromMover = ({ seat }, values) => [...values.slice(seat), ...values.slice(0, seat)];

/** @param {View} view @returns {View} */
export function asSingleHand(view) {
  const rules = { ...view.rules, options: { ...view.rules.options, hands: 1 } };
  return { ...view, rules, position: { ...view.position, totals: undefined } };
}

/** A Sevens match, with the seats in order from the mover. @param {View} view */
function matchOf(view) {
  const { rules, position, hand, down } = view;
  const cost = (/** @type {number} */ card) =>
    rules.options.scoring === "pips" ? 1 + (card % rules.deck.roles.length) : 1;
  const sortedCosts = (/** @type {number[]} */ cards) => cards.map(cost).sort((a, b) => a - b);
  const cards = range(rules.deck.cards.length);
  const unseen = cards.filter((card) => !hand.has(card) && !down.has(card));
  return {
    unseen,
    points: sortedCosts(cards),
    pools: range(rules.players).map((seat) => sortedCosts(seat ? unseen : [...hand])),
    sizes: fromMover(view, view.sizes),
    totals: fromMover(view, position.totals ?? Array(rules.players).fill(0)),
    handsLeft: Math.max(rules.options.hands - 1 - (position.hands_played ?? 0), 0),
  };
}

/** @param {View} view @param {number} out The chance of going out first in this hand. */
export function matchChance(view, out) {
  const { points, pools, sizes: given, totals, handsLeft } = matchOf(view);
  const [sizes, players] = [given.map((size) => size || 1), given.length];
  const [each, eachSquared] = [1, 2].map((power) =>
    pools.map((pool) => sum(pool.map((cost) => cost ** power)) / (pool.length || 1)),
  );
  const later = (handsLeft * sum(points.map((cost) => cost ** 2))) / players;
  const wins = range(players).map((first) => {
    const turns = sizes[first] - +(first === 0);
    const finals = sizes.map((size, seat) => {
      const kept = Math.max(size - CARDS_A_TURN * turns, 1) + STUCK_CARDS * turns ** 0.5;
      const held = seat === first ? 0 : Math.min(size, kept);
      let variance = THIS_HAND_VARIANCE * Math.max(held - 1, 0) * +(turns > 0) * each[seat] ** 2;
      variance += held * (eachSquared[seat] - each[seat] ** 2) + LATER_HAND_VARIANCE * later;
      return { mean: totals[seat] + held * each[seat], variance };
    });
    const behind = finals.map(
      ({ mean, variance }) =>
        (2 * (finals[0].mean - mean)) / Math.sqrt(finals[0].variance + variance + 0.05),
    );
    return 1 / sum(behind.map(Math.exp));
  });
  const odds = sizes.map((size, seat) => (seat ? size ** -SHORT_HAND_EDGE : 0));
  const otherwise = sum(odds.map((weight, seat) => weight * wins[seat])) / sum(odds);
  const chance = Math.min(out * wins[0] + (1 - out) * otherwise, 1);
  const power = Math.min(players, SHARPEST_PLAYERS) ** SHARPNESS;
  const sharp = ((players - 1) * chance) ** power;
  return sharp / (sharp + (players - 1) * (1 - chance) ** power);
}

/** Keeps a chance between the least and the most that the mover's side can get. @param {View} view @param {number} chance */
export function withinBounds(view, chance) {
  const [best, worst] = (view.rules.game.ruleSet === "sevens" ? sevensBounds : askingBounds)(view);
  /** @type {(own: number, others: number[]) => number} */
  const share = (own, others) =>
    +(own <= Math.min(...others)) / (1 + others.filter((other) => other === own).length);
  const least = worst.map((own, side) => share(own, best.toSpliced(side, 1)));
  if (view.rules.options.tiebreak === "replay") return least.includes(1) ? least[0] : chance;
  return Math.min(Math.max(chance, least[0]), share(best[0], worst.slice(1)));
}

/** @param {View} view @returns {ScoreBounds} */
function askingBounds(view) {
  const { deck, players, options } = view.rules;
  const sides = options.teams ? 2 : players;
  const bySide = (/** @type {number[]} */ values) =>
    range(sides).map((side) => sum(fromMover(view, values).filter((_, at) => at % sides === side)));
  const [laid, held] = [bySide(view.laid.map(({ length }) => length)), bySide(view.sizes)];
  const others = view.sizes.filter((size, seat) => size && seat !== view.seat);
  const left = () => deck.families.length - sum(laid);
  if (others.length === 1 && !view.pile && view.quiet + others[0] <= options.stall_limit) {
    laid[0] += left();
  }
  const best = laid.map((count, side) => -count - (held[side] || view.pile ? left() : 0));
  return [best, laid.map((count) => -count)];
}

/** @param {View} view @returns {ScoreBounds} */
function sevensBounds(view) {
  const { rules, hand, down } = view;
  const { unseen, points, pools, sizes, totals, handsLeft } = matchOf(view);
  const playable = (/** @type {Iterable<number>} */ cards) =>
    down.size ? rules.ruleSet.legal({ ...view, hand: new Set(cards) }) : [];
  const free = new Set(playable(hand));
  for (const card of free) {
    for (const next of [card - 1, card + 1]) {
      if (hand.has(next) && rules.deck.familyOf(next) === rules.deck.familyOf(card)) free.add(next);
    }
  }
  const [most, shortest] = [[...sizes], Math.min(...sizes.slice(1))];
  let fewest = sizes.map(() => 0);
  most[0] -= Math.min(free.size, shortest);
  if (!most[0]) fewest = sizes.map((size, seat) => (seat ? size - (sizes[0] - 1) : 0));
  else if (shortest < sizes[0] && playable(unseen).length === unseen.length) {
    [fewest[0], most[sizes.indexOf(shortest, 1)]] = [sizes[0] - shortest, 0];
  }
  const later = handsLeft * sum(points.slice(-Math.ceil(points.length / rules.players)));
  return [
    pools.map((pool, seat) => totals[seat] + sum(pool.slice(0, fewest[seat]))),
    pools.map((pool, seat) => totals[seat] + sum(pool.toReversed().slice(0, most[seat])) + later),
  ];
}

// The table on an app's word, its legal plays, and its observation.
import { list } from "../errors.js";
import { KINDS, LIMITS } from "../generated.js";
import { marks, range } from "../numbers.js";

/** @import { Rules, Table } from "../types.d.ts" */

/** @param {Table} table */
export function follow(table) {
  const { rules, position, hand } = table;
  /** @type {Set<number>} */
  const played = new Set();
  for (const { kind, seat, card } of table.log) {
    if (kind !== KINDS.play || played.has(card) || hand.has(card)) continue;
    played.add(card);
    table.sizes[seat]--;
  }
  const given = "table" in position;
  let down = given
    ? rules.deck.setOf(list("table", position.table, 0, LIMITS.cards), "table")
    : played;
  const pivot = pivotOf(table, down, [...played][0]);
  if (!given) down = new Set(withoutGaps(rules, down, pivot).filter((card) => !hand.has(card)));
  if (down.size) Object.assign(table, { down, pivot });
}

/** The ranks that are down in the most suits. @param {Rules} rules @param {Set<number>} down */
export function commonestRanks({ deck }, down) {
  const ranks = range(deck.roles.length);
  const counts = ranks.map(
    (rank) => [...down].filter((card) => card % ranks.length === rank).length,
  );
  return ranks.filter((rank) => counts[rank] === Math.max(...counts));
}

/** @param {Table} table @param {Set<number>} down @param {number} first the first card played */
function pivotOf({ rules, position }, down, first) {
  const ranks = rules.deck.roles.length;
  if (rules.options.start !== "domino") return rules.options.opening[0] % ranks;
  if ("lead" in position) return rules.deck.card(position.lead) % ranks;
  const likeliest = commonestRanks(rules, down);
  return likeliest.includes(first % ranks) ? first % ranks : likeliest[likeliest.length >> 1];
}

/**
 * With the cards that must have been played before these.
 * @param {Rules} rules @param {Set<number>} down @param {number} pivot
 */
export function withoutGaps({ deck }, down, pivot) {
  return [...down].flatMap((card) => {
    const start = card - (card % deck.roles.length) + pivot;
    return range(Math.abs(card - start) + 1).map((step) => Math.min(card, start) + step);
  });
}

/**
 * The cards that may go next, whoever holds them.
 * @param {Pick<Table, "rules" | "down" | "pivot">} table @returns {number[]}
 */
export function playable({ rules: { deck, options }, down, pivot }) {
  if (!down.size) return options.opening;
  const ranks = deck.roles.length;
  return range(deck.cards.length).filter((card) => {
    const rank = card % ranks;
    const beside = (rank > 0 && down.has(card - 1)) || (rank < ranks - 1 && down.has(card + 1));
    return (rank === pivot || beside) && !down.has(card);
  });
}

/** @param {Table} table */
export const legal = (table) => playable(table).filter((card) => table.hand.has(card));

/** @param {Table} table */
export function encode(table) {
  const { rules, position, seat, hand, down, pivot, sizes } = table;
  const { start, hands, scoring, holderStarts } = rules.options;
  const cards = rules.deck.cards.length;
  return {
    shared: [
      ...marks(hand, cards),
      ...marks(down, cards),
      ...marks(playable(table), cards),
      ...marks(down.size ? [pivot] : [], rules.deck.roles.length),
      +(start === "7D"),
      start === "any_seven" ? 0.5 : +!holderStarts,
      +(hands > 1) * (scoring === "pips" ? 0.5 : 1),
      Math.max(hands - 1 - (position.hands_played ?? 0), 0) / 100,
    ],
    own: (/** @type {number} */ other) => [
      sizes[other] / cards,
      (position.totals?.[other] ?? 0) / 100,
      +(other === seat),
    ],
  };
}

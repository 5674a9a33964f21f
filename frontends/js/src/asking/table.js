// The table on an app's word, its legal asks, and its observation.
import { ParlourError, list } from "../errors.js";
import { KINDS, LIMITS } from "../generated.js";
import { marks, range } from "../numbers.js";

/** @import { Table } from "../types.d.ts" */

/** @param {Table} table */
export function follow(table) {
  const { rules, position, hand, log, sizes } = table;
  const { deck, options } = rules;
  /** @type {Map<number, number>} */
  const layers = new Map();
  for (const [index, event] of log.entries()) {
    const [{ kind, seat, target, card }, before] = [event, log[index - 1]];
    table.quiet = kind === KINDS.draw || kind === KINDS.family ? 0 : table.quiet + 1;
    if (kind === KINDS.hit) {
      sizes[seat]++;
      sizes[target]--;
    } else if (kind === KINDS.draw) {
      sizes[seat]++;
      table.pile--;
      const wanted = before?.kind === KINDS.miss && before.seat === seat && before.card === card;
      if (options.lucky_draw && wanted) event.kind = KINDS.luckyDraw;
    } else if (kind === KINDS.family && !layers.has(card)) {
      if (deck.members(card).some((member) => hand.has(member))) continue;
      layers.set(card, seat);
      sizes[seat] -= deck.roles.length;
    }
  }
  table.quiet = Math.min(table.quiet, options.stall_limit);
  for (const [family, seat] of "laid" in position ? listed(table) : layers) {
    if (table.laid.flat().includes(family)) {
      throw new ParlourError(`the ${deck.families[family]} family is in laid twice`);
    }
    table.laid[seat].push(family);
    deck.members(family).forEach((card) => table.down.add(card));
  }
}

/** Each family in `laid`, and its seat. @param {Table} table */
function listed({ rules: { deck, players }, position }) {
  return list("laid", position.laid, players, players).flatMap((names, seat) =>
    list("each of laid", names, 0, LIMITS.cards).map((name) => [deck.family(name), seat]),
  );
}

/** @param {Table} table */
export function legal({ rules: { deck, players }, seat, hand, sizes }) {
  const cards = deck.cards.length;
  const families = new Set([...hand].map((card) => deck.familyOf(card)));
  const wanted = range(cards).filter(
    (card) => families.has(deck.familyOf(card)) && !hand.has(card),
  );
  return range(players - 1)
    .filter((block) => sizes[(seat + block + 1) % players])
    .flatMap((block) => wanted.map((card) => block * cards + card));
}

/** @param {Table} table @param {string} encoding */
export function encode({ rules, seat, hand, sizes, pile, laid, quiet }, encoding) {
  const { deck, options } = rules;
  const [cards, families] = [deck.cards.length, deck.families.length];
  const flags = [
    options.next_turn === "asked",
    options.lucky_draw,
    options.fishing_penalty,
    options.replacements,
    options.teams,
    options.open_memory,
    options.tiebreak === "replay",
  ];
  return {
    shared: [
      ...marks(hand, cards),
      pile / cards,
      Math.min(quiet / 100, 1),
      quiet / options.stall_limit,
      rules.dealt / cards,
      ...flags.map(Number),
    ],
    own: (/** @type {number} */ other) => [
      sizes[other] / cards,
      laid[other].length / families,
      +(other === seat),
      +(options.teams && other !== seat && (other - seat) % 2 === 0),
      ...marks(options.open_memory ? laid[other] : [], families),
      ...(encoding === "events" ? marks(laid[other], families) : []),
    ],
  };
}

/** The count of fruitless asks stands still if the log does not reach its start. @param {Table} table */
export function mayRecur({ rules, log, quiet }) {
  return quiet >= Math.min(log.length, rules.options.stall_limit);
}

// The deck and the opening cards that a set of options makes.
import { Deck } from "../deck.js";
import { ParlourError, fold, list, oneOf } from "../errors.js";
import { WORDS } from "../generated.js";
import { range } from "../numbers.js";

/** @import { Game } from "../types.d.ts" */

const RANKS = new Map(
  [...WORDS.ranks].flatMap(([rank, words]) => [rank, ...words].map((word) => [word, rank])),
);

/** @param {Game} game @param {number} _players @param {Record<string, any>} given */
export function setUp(game, _players, given) {
  const written = given.ranks ?? game.roles;
  const listed = typeof written === "string" ? written.match(/[^\s,]+/g) : written;
  const ranks = list("ranks", listed, 3, game.roles.length).map(
    (rank) => RANKS.get(oneOf("rank in ranks", String(rank), [...RANKS.keys()])) ?? "",
  );
  const deck = new Deck(game.families.slice(0, given.suits), ranks, spell);
  const start =
    ["any_seven", "domino"].find((word) => fold(word) === fold(String(given.start))) ??
    deck.cards[deck.card(given.start)];
  const opening = range(deck.cards.length).filter((card) =>
    start === "any_seven"
      ? ranks[card % ranks.length] === "7"
      : [deck.cards[card], "domino"].includes(start),
  );
  if (!opening.length) throw new ParlourError(`start is ${start}, which these ranks lack`);
  return {
    deck,
    dealt: deck.cards.length,
    options: { ...given, start, opening, holderStarts: deck.cards.includes(start) },
    written: { ...given, start, ranks: String(ranks) === String(game.roles) ? null : ranks },
  };
}

/** @param {string} suit @param {string} rank */
function spell(suit, rank) {
  return [rank, ...(WORDS.ranks.get(rank) ?? [])].flatMap((first) =>
    [suit, ...(WORDS.suits.get(suit) ?? [])].flatMap((second) => [
      first + second,
      `${first} ${second}`,
      `${first} of ${second}`,
      `the ${first} of ${second}`,
    ]),
  );
}

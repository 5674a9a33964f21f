// Sevens. `RuleSet` in types.d.ts describes these names.
import { marks, range, sum } from "../arrays.js";
import { Deck } from "../deck.js";
import { PositionError, ensure, fold, list, oneOf } from "../errors.js";
import { KINDS, LIMITS, WORDS } from "../generated.js";
import { bestFirst } from "../order.js";

/** @import { Referee } from "../positions/referee.js" */
/** @import { Game, Logged, Rules, View } from "../types.d.ts" */

export const moveType = "play";
export const kinds = { play: KINDS.play, pass: KINDS.knock };
export const standIns = {};
export const snapshotKeys = ["table", "lead"];
export const mayRecur = () => false;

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
  ensure(opening.length, `start is ${start}, which these ranks lack`);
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

/** @param {View} view @param {Logged} event */
export function apply(view, { kind, seat, card }) {
  if (kind !== KINDS.play || view.down.has(card) || view.hand.has(card)) return;
  if (!view.down.size) view.pivot = card % view.rules.deck.roles.length;
  view.down.add(card);
  view.sizes[seat]--;
}

/** With no `table`, the gaps that the events leave in a row are filled. @param {View} view */
export function readSnapshot(view) {
  const { rules, position, hand } = view;
  const listed = "table" in position && list("table", position.table, 0, LIMITS.cards);
  if (listed) view.down = rules.deck.setOf(listed, "table");
  view.pivot = pivotOf(view);
  if (!listed) view.down = new Set(withoutGaps(view).filter((card) => !hand.has(card)));
}

/** The ranks that have been played in the most suits. @param {Rules} rules @param {Set<number>} down */
function commonestRanks({ deck }, down) {
  const ranks = range(deck.roles.length);
  const counts = ranks.map(
    (rank) => [...down].filter((card) => card % ranks.length === rank).length,
  );
  return ranks.filter((rank) => counts[rank] === Math.max(...counts));
}

/**
 * Returns the pivot, which is the rank that starts every row.
 * @param {View} view whose `pivot` is still the rank of the first card in the events
 */
function pivotOf({ rules, position, down, pivot }) {
  const ranks = rules.deck.roles.length;
  if (rules.options.start !== "domino") return rules.options.opening[0] % ranks;
  if ("lead" in position) return rules.deck.card(position.lead) % ranks;
  const likeliest = commonestRanks(rules, down);
  return likeliest.includes(pivot) ? pivot : likeliest[likeliest.length >> 1];
}

/**
 * Adds the cards that must have been played before these.
 * @param {View} view
 */
function withoutGaps({ rules: { deck }, down, pivot }) {
  return [...down].flatMap((card) => {
    const start = card - (card % deck.roles.length) + pivot;
    return range(Math.abs(card - start) + 1).map((step) => Math.min(card, start) + step);
  });
}

/**
 * The cards that can be played next, by anyone.
 * @param {View} view @returns {number[]}
 */
function playable({ rules: { deck, options }, down, pivot }) {
  if (!down.size) return options.opening;
  const ranks = deck.roles.length;
  return range(deck.cards.length).filter((card) => {
    const rank = card % ranks;
    const beside = (rank > 0 && down.has(card - 1)) || (rank < ranks - 1 && down.has(card + 1));
    return (rank === pivot || beside) && !down.has(card);
  });
}

/** @param {View} view */
export const legal = (view) => playable(view).filter((card) => view.hand.has(card));

/** @param {View} view @param {string} _encoding @param {number[]} order */
export function encode(view, _encoding, order) {
  const { rules, position, seat, hand, down, pivot, sizes } = view;
  const { start, hands, scoring, holderStarts } = rules.options;
  const cards = rules.deck.cards.length;
  return {
    shared: [
      ...marks(hand, order),
      ...marks(down, order),
      ...marks(playable(view), order),
      ...marks(down.size ? [pivot] : [], range(rules.deck.roles.length)),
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

/**
 * A row has two halves: the cards below its starting card, and those above. The starting cards come
 * first in the order, and then each half, beginning with its next playable card.
 * @param {View} view @param {number} salt
 */
export function orderCards(view, salt) {
  const { hand, down } = view;
  const [suits, ranks] = [view.rules.deck.families.length, view.rules.deck.roles.length];
  const [pivot, ends] = [down.size ? view.pivot : ranks >> 1, playable(view)];
  const startOf = (/** @type {number} */ suit) => suit * ranks + pivot;
  const held = (/** @type {number[]} */ cards) => sum(marks(hand, cards));
  const rowScore = (/** @type {number} */ suit) =>
    (held([startOf(suit)]) << 5) |
    (+!down.has(startOf(suit)) << 4) |
    held(range(ranks).map((rank) => suit * ranks + rank));
  const rows = bestFirst(range(suits), rowScore, salt + 64);
  const halves = range(2 * suits).map((half) => {
    const [suit, step] = [half >> 1, half & 1 ? 1 : -1];
    const cards = range(step > 0 ? ranks - 1 - pivot : pivot).map(
      (place) => startOf(suit) + step * (place + 1),
    );
    const left = cards.filter((card) => !down.has(card));
    const canPlay = marks(ends, cards).some((fits, place) => fits && hand.has(cards[place]));
    const state = down.has(startOf(suit)) ? suits + +canPlay : rows.indexOf(suit);
    const played = cards.length - left.length;
    return {
      cards: [...cards.slice(played), ...cards.slice(0, played)],
      score: (cards.length << 11) | (state << 8) | (held(cards) << 4) | left.length,
    };
  });
  const sorted = bestFirst(range(2 * suits), (half) => halves[half].score, salt);
  return [...rows.map(startOf), ...sorted.flatMap((half) => halves[half].cards)];
}

/** @param {Referee} referee @param {number} seat */
export function checkTurn({ view, turn }, seat) {
  ensure(!view.sizes.includes(0), "the hand is over");
  const anyoneMayLead = view.rules.options.holderStarts && !view.down.size;
  ensure(anyoneMayLead || seat === turn, `it is not seat ${seat}'s turn: seat ${turn} is to move`);
}

/** @param {Referee} referee @param {Logged} event */
export function checkEvent(referee, { kind, seat, card }) {
  const [{ rules, down }, ends] = [referee.view, playable(referee.view)];
  checkTurn(referee, seat);
  referee.turn = referee.leftOf(seat);
  if (kind === KINDS.play) {
    ensure(ends.includes(card), `${rules.deck.cards[card]} does not fit on the table`);
    referee.move(card, seat);
  } else {
    ensure(down.size || rules.options.start === "any_seven", `seat ${seat} knocks, but must lead`);
    ends.forEach((end) => referee.lacks(seat, end));
  }
}

/** @param {View} view */
export function checkView(view) {
  const { rules, position, seat, sizes, down, log } = view;
  const { deck, players, options } = rules;
  const spare = sizes.map((size) => Math.max(size - Math.floor(deck.cards.length / players), 0));
  const dealable = Math.max(...spare) <= 1 && sum(spare) <= deck.cards.length % players;
  ensure(dealable, `no deal to ${players} players leads to the sizes ${sizes}`);
  ensure(position.table || position.events, "this position needs `table`");
  checkTotals(view);
  ensure(!sizes.includes(0), "the hand is over");
  if (options.holderStarts && !down.has(options.opening[0])) {
    ensure(!down.size, `the first card, ${options.start}, is not on the table`);
    ensure(legal(view).length, `it is not seat ${seat}'s turn: it lacks ${options.start}`);
  }
  for (const card of withoutGaps(view)) {
    ensure(down.has(card), `a row on the table has a gap at ${deck.cards[card]}`);
  }
  if (options.start !== "domino" || log.length || !down.size) return;
  if (position.lead)
    return ensure(down.has(deck.card(position.lead)), "`lead` is not on the table");
  const ends = commonestRanks(rules, down).map((pivot) => String(playable({ ...view, pivot })));
  ensure(new Set(ends).size === 1, "several ranks could have started these rows: give `lead`");
}

/** Undoes the moves, newest first, and checks that each was possible. @param {View} view */
export function checkEnding(view) {
  const [{ deck, players }, down] = [view.rules, new Set(view.down)];
  let turn = view.seat;
  for (const [index, { kind, seat, card }] of [...view.log.entries()].reverse()) {
    if ((seat + 1) % players !== turn) {
      throw new PositionError(`seat ${turn} moves next, but is not left of seat ${seat}`, index);
    }
    turn = seat;
    if (kind !== KINDS.play) continue;
    const starts = card % deck.roles.length === view.pivot;
    if (!down.delete(card) || !(starts || playable({ ...view, down }).includes(card))) {
      throw new PositionError(
        `${deck.cards[card]} is not on the table, or did not fit there`,
        index,
      );
    }
  }
}

/** Each hand has one winner, who scores 0. Every other seat scores at least 1. @param {View} view */
function checkTotals({ rules: { deck, players, options }, position }) {
  const { hands_played: played = 0, totals = [] } = position;
  const held = range(Math.ceil(deck.cards.length / players));
  const pips = held.map((place) => deck.roles.length - Math.floor(place / deck.families.length));
  const worst = options.scoring === "pips" ? sum(pips) : held.length;
  const fewestWins = totals.map((total) => Math.max(played - total, 0));
  const mostWins = totals.map((total) => played - Math.ceil(total / worst));
  const possible =
    Math.min(...mostWins) >= 0 && sum(fewestWins) <= played && played <= sum(mostWins);
  ensure(possible, `${played} earlier hands cannot give the totals [${totals}]`);
}

// Holding a position to the rules.
import { PositionError, whole } from "../errors.js";
import { KINDS } from "../generated.js";
import { range, sum } from "../numbers.js";
import { Whereabouts } from "../whereabouts.js";
import { commonestRanks, legal, playable, withoutGaps } from "./table.js";

/** @import { Table } from "../types.d.ts" */

/** @param {Table} table as dealt */
export function replay(table) {
  const { rules, position, log } = table;
  const { deck, players, options } = rules;
  const [cards, sizes] = [new Whereabouts(table), [...table.sizes]];
  /** @type {Pick<Table, "rules" | "down" | "pivot">} */
  const rows = { rules, down: new Set(), pivot: log[0]?.card % deck.roles.length };
  if (options.start !== "domino") rows.pivot = options.opening[0] % deck.roles.length;
  let turn = options.holderStarts ? -1 : ((position.dealer ?? 0) + 1) % players;
  for (const [index, { kind, seat, card }] of log.entries()) {
    cards.index = index;
    if (sizes.includes(0)) cards.refuse("the hand was already over");
    if (turn >= 0 && seat !== turn) {
      cards.refuse(`seat ${seat} is out of turn: it is seat ${turn}'s turn`);
    }
    if (kind === KINDS.play) {
      if (!playable(rows).includes(card))
        cards.refuse(`${deck.cards[card]} does not fit on the table`);
      cards.move(card, seat);
      rows.down.add(card);
      sizes[seat]--;
    } else if (rows.down.size || options.start === "any_seven") {
      playable(rows).forEach((end) => cards.lacks(seat, end));
    } else {
      cards.refuse(`seat ${seat} knocks, but it must lead: no card has been played`);
    }
    turn = (seat + 1) % players;
  }
  cards.checkHand(sizes);
  if (sizes.includes(0)) cards.refuse("the hand is over, so there is no move to make");
  const mover = turn < 0 && legal(table).length ? table.seat : turn;
  return { mover, mustDraw: false, sizes, pile: 0, down: rows.down };
}

/** @param {Table} table */
export function checkSnapshot(table) {
  const fault = snapshotFault(table);
  if (fault) throw new PositionError(fault);
}

/** @param {Table} table */
function snapshotFault(table) {
  const { rules, position, seat, sizes, down, pivot } = table;
  const { deck, players, options } = rules;
  const [each, over] = [Math.floor(deck.cards.length / players), deck.cards.length % players];
  if (!position.table) return "`table` and `sizes` go together, in place of `events`";
  if (Math.max(...sizes) > each + 1 || sizes.filter((size) => size > each).length > over) {
    return `no deal to ${players} players leads to the sizes ${sizes}`;
  }
  if (sizes.includes(0)) return "the hand is over, so there is no move to make";
  if (!down.size) {
    const waits = options.holderStarts && !legal(table).length;
    return waits && `it is not seat ${seat}'s turn: the holder of the starting card is to move`;
  }
  const lead = options.holderStarts ? options.start : options.start === "domino" && position.lead;
  if (lead && !down.has(deck.card(lead))) return `the first card, ${lead}, is not on the table`;
  const gap = withoutGaps(rules, down, pivot).find((card) => !down.has(card));
  if (gap !== undefined) return `a row on the table has a gap at ${deck.cards[gap]}`;
  if (options.start !== "domino" || lead) return null;
  const ends = commonestRanks(rules, down).map((rank) =>
    String(playable({ ...table, pivot: rank })),
  );
  const unclear = new Set(ends).size > 1;
  return unclear && "several ranks could have started these rows: name the first card as `lead`";
}

/** Each hand has one winner, who scores 0, and costs every other seat at least 1. @param {Table} table */
export function checkMatch({ rules: { deck, players, options }, position }) {
  const played = whole("hands_played", position.hands_played ?? 0, 0, options.hands - 1);
  const totals = position.totals ?? (played ? [] : Array(players).fill(0));
  const held = range(Math.ceil(deck.cards.length / players));
  const pips = held.map((place) => deck.roles.length - Math.floor(place / deck.families.length));
  const worst = options.scoring === "pips" ? sum(pips) : held.length;
  const fewest = totals.map((total) => Math.max(played - total, 0));
  const most = totals.map((total) => played - Math.ceil(total / worst));
  if (Math.min(...most) < 0 || played < sum(fewest) || played > sum(most)) {
    throw new PositionError(`${played} earlier hands cannot give the totals [${totals}]`);
  }
}

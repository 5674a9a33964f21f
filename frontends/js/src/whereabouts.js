// Where each card may be, to catch a history that contradicts itself or the hand.
import { PositionError } from "./errors.js";
import { KINDS } from "./generated.js";

/** @import { Logged, Table } from "./types.d.ts" */

export const PILE = 8;

/** Take an event back from the observer's hand. @param {Table} table @param {Logged} event */
export function undo({ rules, seat, hand }, { kind, seat: actor, target, card }) {
  const gained = [KINDS.hit, KINDS.draw, KINDS.luckyDraw].includes(kind);
  if (kind === KINDS.hit && target === seat) hand.add(card);
  if (actor !== seat) return;
  if (gained) hand.delete(card);
  if (kind === KINDS.play) hand.add(card);
  if (kind === KINDS.family) rules.deck.members(card).forEach((member) => hand.add(member));
}

/** It follows each card on its own, so it misses a history that fails only by counting. */
export class Whereabouts {
  /** The event being read. @type {number | undefined} */
  index;

  /** @param {Table} table as dealt, but with the hand as it is now */
  constructor(table) {
    const { rules, log, pile } = table;
    const start = { ...table, hand: new Set(table.hand) };
    log.toReversed().forEach((event) => undo(start, event));
    const unsure = log.some(
      ({ kind, seat, card }) => kind === KINDS.draw && seat === table.seat && card < 0,
    );
    const [own, anywhere] = [1 << table.seat, (1 << rules.players) - 1 + (pile ? 1 << PILE : 0)];
    this.table = table;
    /** For each card, a bit for each seat and one for the pile. */
    this.places = rules.deck.cards.map((_, card) =>
      start.hand.has(card) ? own | (unsure ? 1 << PILE : 0) : anywhere & ~own,
    );
  }

  /** @param {string} reason @returns {never} */
  refuse(reason) {
    throw new PositionError(reason, this.index);
  }

  /** @param {number} place @param {number} card */
  mayHold(place, card) {
    return Boolean(this.places[card] & (1 << place));
  }

  /** @param {number} seat @param {number} card */
  lacks(seat, card) {
    this.places[card] &= ~(1 << seat);
    if (this.places[card]) return;
    this.refuse(`seat ${seat} would have to lack, but holds, ${this.table.rules.deck.cards[card]}`);
  }

  /** @param {number} card @param {number} from @param {number} [to] the table, if left out */
  move(card, from, to) {
    if (!this.mayHold(from, card)) {
      const holder = from === PILE ? "the pile" : `seat ${from}`;
      this.refuse(`${holder} cannot have ${this.table.rules.deck.cards[card]}`);
    }
    this.places[card] = to === undefined ? 0 : 1 << to;
  }

  /** @param {number} seat */
  drawUnseen(seat) {
    this.places = this.places.map((places) => places | ((places >> PILE) << seat));
  }

  /** @param {number[]} sizes as the events leave them */
  checkHand(sizes) {
    const { rules, seat, hand } = this.table;
    this.index = undefined;
    for (const [card, name] of rules.deck.cards.entries()) {
      if (hand.has(card) && !this.mayHold(seat, card)) this.refuse(`${name} is in two places`);
      if (!hand.has(card) && this.places[card] === 1 << seat) {
        this.refuse(`seat ${seat} gets ${name} and keeps it, but it is not in the hand`);
      }
    }
    if (hand.size === sizes[seat]) return;
    this.refuse(
      `the hand has the wrong size: ${hand.size} cards, where the deal and the events leave ` +
        `seat ${seat} with ${sizes[seat]}`,
    );
  }
}

// Whose turn it is and where each card may be, to catch a history that cannot have happened.
import { ensure } from "../errors.js";
import { KINDS } from "../generated.js";

/** @import { Logged, View } from "../types.d.ts" */

export const PILE = 8;

/** What an event does to the observer's hand. @param {View} view @param {Logged} event */
export function changeOfHand({ rules, seat }, { kind, seat: actor, target, card }) {
  if (actor !== seat)
    return { gained: [], lost: kind === KINDS.hit && target === seat ? [card] : [] };
  if (kind === KINDS.family) return { gained: [], lost: rules.deck.members(card) };
  const gains = [KINDS.hit, KINDS.draw, KINDS.luckyDraw].includes(kind);
  return { gained: gains ? [card] : [], lost: kind === KINDS.play ? [card] : [] };
}

/** @param {View} view */
export function dealtHand(view) {
  const hand = new Set(view.hand);
  for (const { gained, lost } of view.log.map((event) => changeOfHand(view, event)).reverse()) {
    gained.forEach((card) => hand.delete(card));
    lost.forEach((card) => hand.add(card));
  }
  return hand;
}

/** The index of the observer's first draw that names no card, or -1. @param {View} view */
export const unnamedDraw = (view) =>
  view.log.findIndex(
    ({ kind, seat, card }) => kind === KINDS.draw && seat === view.seat && card < 0,
  );

/** Tracks where each card may be. It does not check that these places fit the hand sizes. */
export class Referee {
  /** The seat that must draw next, or -1. */
  drawer = -1;
  /** Whether any seat has moved. */
  begun = false;

  /** @param {View} view the state just after the deal, but with the observer's current cards */
  constructor(view) {
    const { rules, seat, pile, dealer } = view;
    const [hand, own, inPile] = [dealtHand(view), 1 << seat, pile ? 1 << PILE : 0];
    const perhapsDrawn = unnamedDraw(view) < 0 ? 0 : inPile;
    const others = (1 << rules.players) - 1 - own;
    this.view = view;
    this.turn = this.leftOf(dealer);
    /** For each card, a bit for each seat that may hold it, and one for the pile. */
    this.places = rules.deck.cards.map((_, card) =>
      hand.has(card) ? own | perhapsDrawn : others | inPile,
    );
  }

  /** @param {number} seat */
  leftOf(seat) {
    return (seat + 1) % this.view.rules.players;
  }

  /** @param {number} place @param {number} card */
  mayHold(place, card) {
    return Boolean(this.places[card] & (1 << place));
  }

  /** @param {number} seat @param {number} card */
  lacks(seat, card) {
    const name = this.view.rules.deck.cards[card];
    ensure(
      this.places[card] !== 1 << seat,
      `seat ${seat} holds ${name}, but this event shows that it does not`,
    );
    this.places[card] &= ~(1 << seat);
  }

  /** @param {number} card @param {number} from @param {number} [to] omit if the card goes down */
  move(card, from, to) {
    const holder = from === PILE ? "the pile" : `seat ${from}`;
    const name = this.view.rules.deck.cards[card];
    ensure(this.mayHold(from, card), `${holder} cannot have ${name}`);
    ensure(to !== undefined || !this.view.hand.has(card), `${name} is down, but is also in "hand"`);
    this.places[card] = to === undefined ? 0 : 1 << to;
  }

  /** Checks the observer's hand against the events. Call it after the last event. */
  checkHand() {
    const { rules, seat, hand, sizes } = this.view;
    for (const [card, name] of rules.deck.cards.entries()) {
      if (hand.has(card)) ensure(this.mayHold(seat, card), `${name} is in two places`);
      else ensure(this.places[card] !== 1 << seat, `${name} is missing from the hand`);
    }
    ensure(
      hand.size === sizes[seat],
      `the hand has the wrong size: ${hand.size} cards, where the events leave ${sizes[seat]}`,
    );
  }
}

// Holding a position to the rules.
import { PositionError } from "../errors.js";
import { KINDS } from "../generated.js";
import { range, sum } from "../numbers.js";
import { PILE, Whereabouts } from "../whereabouts.js";

/** @import { Logged, Table } from "../types.d.ts" */

class Referee extends Whereabouts {
  /** The seat that owes a draw. */
  drawer = -1;
  quiet = 0;
  begun = false;
  /** @type {Set<number>} */
  down = new Set();

  /** @param {Table} table as dealt */
  constructor(table) {
    super(table);
    this.rules = table.rules;
    this.sizes = [...table.sizes];
    this.pile = table.pile;
    this.turn = this.leftOf(table.position.dealer ?? 0);
  }

  /** @param {number} seat */
  leftOf(seat) {
    return (seat + 1) % this.rules.players;
  }

  /** Skip idle seats until one can ask or must draw. */
  advance() {
    const inHands = sum(this.sizes);
    if (!inHands && !this.pile) this.refuse("the hand is over");
    if (this.sizes.includes(inHands) && !this.pile) {
      this.refuse("one seat holds every card in play, and must lay its families down");
    }
    while (this.drawer < 0 && [0, inHands].includes(this.sizes[this.turn])) {
      if (this.pile) this.drawer = this.turn;
      this.turn = this.leftOf(this.turn);
    }
    if (this.drawer < 0 && this.quiet >= this.rules.options.stall_limit) {
      this.refuse("the hand is over");
    }
  }

  /** @param {Logged} event @param {Logged} before */
  read(event, before) {
    if (event.kind === KINDS.family) return this.layDown(event, before);
    this.advance();
    this.begun = true;
    if (event.kind === KINDS.draw || event.kind === KINDS.luckyDraw) return this.draw(event);
    if (this.drawer >= 0) this.refuse(`seat ${this.drawer} must draw first`);
    if (event.seat !== this.turn) {
      this.refuse(`seat ${event.seat} is out of turn: it is seat ${this.turn}'s turn`);
    }
    this.quiet++;
    if (event.kind === KINDS.foul) this.turn = this.leftOf(event.seat);
    else this.ask(event);
  }

  /** @param {Logged} event */
  ask({ kind, seat, target, card }) {
    const { deck, options } = this.rules;
    const name = deck.cards[card];
    if (!this.sizes[target]) this.refuse(`seat ${seat} asks seat ${target}, which holds no cards`);
    if (this.down.has(card)) this.refuse(`${name} is already down, and cannot be in two places`);
    this.lacks(seat, card);
    if (!deck.members(deck.familyOf(card)).some((member) => this.mayHold(seat, member))) {
      this.refuse(`seat ${seat} asks for ${name}, but can hold no card of that family`);
    }
    if (kind === KINDS.hit) {
      this.move(card, target, seat);
      this.sizes[seat]++;
      this.sizes[target]--;
    } else {
      this.lacks(target, card);
      this.turn = options.next_turn === "asked" ? target : this.leftOf(seat);
      if (this.pile) this.drawer = seat;
    }
  }

  /** @param {Logged} event */
  draw({ kind, seat, card }) {
    if (this.drawer < 0) this.refuse(`seat ${seat} draws, but no draw is due`);
    if (this.drawer !== seat) this.refuse(`seat ${this.drawer} must draw first`);
    if (kind === KINDS.luckyDraw) this.turn = seat;
    else if (card >= 0 && seat !== this.table.seat) {
      this.refuse(`seat ${this.table.seat} cannot have seen the card that seat ${seat} drew`);
    }
    if (card < 0) this.drawUnseen(seat);
    else this.move(card, PILE, seat);
    this.sizes[seat]++;
    [this.drawer, this.quiet] = [-1, 0];
    if (!--this.pile) this.places = this.places.map((places) => places & ~(1 << PILE));
  }

  /** @param {Logged} event @param {Logged} before */
  layDown({ seat, card: family }, before) {
    const { deck, options } = this.rules;
    const received = () =>
      [KINDS.draw, KINDS.luckyDraw].includes(before.kind) ||
      (before.kind === KINDS.hit && deck.familyOf(before.card) === family);
    if (
      this.sizes[seat] < deck.roles.length ||
      (this.begun && !(received() && before.seat === seat))
    ) {
      const name = deck.families[family];
      this.refuse(`seat ${seat} lays down the ${name} family, which it has not just completed`);
    }
    for (const card of deck.members(family)) {
      this.move(card, seat);
      this.down.add(card);
    }
    this.sizes[seat] -= deck.roles.length;
    this.quiet = 0;
    if (options.replacements && this.begun && this.pile) this.drawer = seat;
  }
}

/** @param {Table} table as dealt */
export function replay(table) {
  const referee = new Referee(table);
  for (const [index, event] of table.log.entries()) {
    referee.index = index;
    referee.read(event, table.log[index - 1]);
  }
  referee.checkHand(referee.sizes);
  checkNoWholeFamily(table);
  referee.advance();
  const { drawer, turn, sizes, pile, down } = referee;
  return { mover: drawer < 0 ? turn : drawer, mustDraw: drawer >= 0, sizes, pile, down };
}

/** @param {Table} table with its pile as dealt */
export function checkSnapshot(table) {
  const { position, rules, seat, hand, sizes, down, pile: most } = table;
  const pile = position.pile ?? Math.min(rules.deck.cards.length - down.size - sum(sizes), most);
  if (pile > most) {
    throw new PositionError(`pile is ${pile}, but under these rules it starts with ${most} cards`);
  }
  checkNoWholeFamily(table);
  if (!hand.size && !pile) {
    throw new PositionError(`seat ${seat} has no cards and there is no pile, so it has no turn`);
  }
}

/** @param {Table} table */
function checkNoWholeFamily({ rules: { deck }, seat, hand }) {
  for (const family of range(deck.families.length)) {
    if (!deck.members(family).every((card) => hand.has(card))) continue;
    const name = deck.families[family];
    throw new PositionError(`seat ${seat} holds the whole ${name} family, and must lay it down`);
  }
}

/** @param {Table} table */
export function checkMatch({ rules, position }) {
  if (position.hands_played || position.totals?.some(Boolean)) {
    throw new PositionError(
      `${rules.game.name} has no matches, so no \`hands_played\` or \`totals\``,
    );
  }
}

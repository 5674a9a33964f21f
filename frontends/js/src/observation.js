// The `hand` and `events` encodings: the shared block, then a block for each seat, observer first.
import { KINDS } from "./generated.js";
import { range } from "./arrays.js";

/** @import { Logged, View } from "./types.d.ts" */

/** Newest first. @param {View} view @param {number} length */
export const latestEvents = (view, length) => view.log.slice(-length).reverse();

/**
 * @param {View} view @param {string} encoding @param {number} length of the history
 * @param {number[]} [order] the card to show in each place
 * @param {(Logged | undefined)[]} [events] those to show, newest first, with any gaps
 */
export function observe(
  view,
  encoding,
  length,
  order = range(view.rules.deck.cards.length),
  events = latestEvents(view, length),
) {
  const { players, ruleSet, deck } = view.rules;
  const { shared, own } = ruleSet.encode(view, encoding, order);
  const seats = range(players).flatMap((step) => own((view.seat + step) % players));
  const room = encoding === "events" ? length : 0;
  const observation = new Float32Array(shared.length + 4 * room + seats.length);
  observation.set(shared);
  observation.set(seats, shared.length + 4 * room);
  const steps = (/** @type {number} */ seat) =>
    seat < 0 ? 0 : ((seat - view.seat + players) % players) + 1;
  for (const [age, event] of events.slice(0, room).entries()) {
    if (!event) continue;
    const { kind, seat, target, card } = event;
    const seen = kind !== KINDS.draw || seat === view.seat;
    const size = kind === KINDS.family ? deck.roles.length : 1;
    const place = Math.floor(order.indexOf(card * size) / size);
    observation.set(
      [kind, steps(seat), steps(target), seen ? place + 1 : 0],
      shared.length + 4 * age,
    );
  }
  return observation;
}

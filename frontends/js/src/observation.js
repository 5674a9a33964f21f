// The `hand` and `events` encodings: the shared block, then each seat's, from the observer on.
import { KINDS } from "./generated.js";
import { range } from "./arrays.js";

/** @import { Logged, View } from "./types.d.ts" */

/**
 * @param {View} view @param {string} encoding @param {number} length of the history
 * @param {number[]} [order] the card to show in each place
 * @param {(events: Logged[]) => boolean[]} [filter] which events, newest first, to show
 */
export function observe(
  view,
  encoding,
  length,
  order = range(view.rules.deck.cards.length),
  filter,
) {
  const { players, ruleSet, deck } = view.rules;
  const { shared, own } = ruleSet.encode(view, encoding, order);
  const seats = range(players).flatMap((step) => own((view.seat + step) % players));
  const room = encoding === "events" ? length : 0;
  const observation = new Float32Array(shared.length + 4 * room + seats.length);
  observation.set(shared);
  observation.set(seats, shared.length + 4 * room);
  const events = room ? view.log.slice(-room).reverse() : [];
  const shown = filter?.(events);
  const steps = (/** @type {number} */ seat) =>
    seat < 0 ? 0 : ((seat - view.seat + players) % players) + 1;
  for (const [age, { kind, seat, target, card }] of events.entries()) {
    if (shown && !shown[age]) continue;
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

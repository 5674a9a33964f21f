// The `hand` and `events` encodings: the table's block, then each seat's, from the observer on.
import { KINDS } from "./generated.js";
import { range } from "./numbers.js";

/** @import { Logged, Table } from "./types.d.ts" */

/**
 * @param {Table} table @param {string} encoding @param {number} length of the history
 * @param {(events: Logged[]) => boolean[]} [inMind] which events, newest first, to show
 */
export function observe(table, encoding, length, inMind) {
  const { players, ruleSet } = table.rules;
  const { shared, own } = ruleSet.encode(table, encoding);
  const seats = range(players).flatMap((step) => own((table.seat + step) % players));
  const room = encoding === "events" ? length : 0;
  const observation = new Float32Array(shared.length + 4 * room + seats.length);
  observation.set(shared);
  observation.set(seats, shared.length + 4 * room);
  const events = room ? table.log.slice(-room).reverse() : [];
  const shown = inMind?.(events);
  const steps = (/** @type {number} */ seat) =>
    seat < 0 ? 0 : ((seat - table.seat + players) % players) + 1;
  for (const [age, { kind, seat, target, card }] of events.entries()) {
    if (shown && !shown[age]) continue;
    const seen = kind !== KINDS.draw || seat === table.seat;
    observation.set(
      [kind, steps(seat), steps(target), seen ? card + 1 : 0],
      shared.length + 4 * age,
    );
  }
  return observation;
}

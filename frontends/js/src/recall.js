// What a seat saw at its earlier moves of a hand, from which a policy's memory is rebuilt.
import { PositionError } from "./errors.js";
import { KINDS, LIMITS, SNAPSHOT_KEYS } from "./generated.js";
import { readPosition } from "./position.js";
import { undo } from "./whereabouts.js";

/** @import { Table, View } from "./types.d.ts" */

/** Oldest first. There are none without a whole log. @param {View} view */
export function earlierTables({ table, wholeLog }) {
  if (!wholeLog) return [];
  if (table.log.length > LIMITS.recalled) {
    throw new PositionError(`a bot with memory reads at most ${LIMITS.recalled} events`);
  }
  const then = { ...table, hand: new Set(table.hand) };
  const position = { ...table.position, allowed: undefined };
  SNAPSHOT_KEYS.forEach((key) => delete position[key]);
  /** @type {Table[]} */
  const tables = [];
  for (const [index, event] of [...table.log.entries()].reverse()) {
    undo(then, event);
    if (event.seat !== table.seat) continue;
    if (event.kind === KINDS.draw && event.card < 0) {
      throw new PositionError("a bot with memory needs the card of each of its draws", index);
    }
    if ([KINDS.hit, KINDS.miss, KINDS.foul, KINDS.play].includes(event.kind)) {
      const hand = [...then.hand].map((card) => table.rules.deck.cards[card]);
      const events = position.events?.slice(0, index);
      tables.unshift(readPosition({ ...position, hand, events }).table);
    }
  }
  return tables;
}

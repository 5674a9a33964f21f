// What a seat saw at its earlier moves of a hand, from which a policy's memory is rebuilt.
import { PositionError } from "../errors.js";
import { KINDS, LIMITS } from "../generated.js";
import { parsePosition } from "./parse.js";
import { changeOfHand, dealtHand, unnamedDraw } from "./referee.js";

/** @import { View } from "../types.d.ts" */

const CHOICES = [KINDS.hit, KINDS.miss, KINDS.foul, KINDS.play];

/** Yields the same view object each time, updated in place. @param {View} now with a full log */
export function* earlierViews(now) {
  if (now.log.length > LIMITS.memory) {
    throw new PositionError(`a bot with memory reads at most ${LIMITS.memory} events`);
  }
  const index = unnamedDraw(now);
  if (index >= 0 && now.position.strict === false) return;
  if (index >= 0) {
    throw new PositionError("a bot with memory needs the card of each of its draws", index);
  }
  /** @type {View} */
  const view = { ...parsePosition({ ...now.position, events: [] }), hand: dealtHand(now) };
  for (const event of now.log) {
    if (event.seat === view.seat && CHOICES.includes(event.kind)) yield view;
    const { gained, lost } = changeOfHand(view, event);
    gained.forEach((card) => view.hand.add(card));
    lost.forEach((card) => view.hand.delete(card));
    view.rules.ruleSet.apply(view, event, view.log.at(-1));
    view.log.push(event);
  }
}

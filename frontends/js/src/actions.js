// An action is a block times the deck's size, plus a card. Block 0 asks the seat to the left.
import { ParlourError, whole } from "./errors.js";

/** @import { Move } from "./index.d.ts" */
/** @import { Rules, Table } from "./types.d.ts" */

/** @param {Rules} rules */
export const actionCount = ({ ruleSet, players, deck }) =>
  deck.cards.length * (ruleSet.moveType === "ask" ? players - 1 : 1);

/** @param {Table} table @param {number} action @returns {Move} */
export function moveOf({ rules: { ruleSet, players, deck }, seat }, action) {
  const card = deck.cards[action % deck.cards.length];
  const target = (seat + Math.floor(action / deck.cards.length) + 1) % players;
  return ruleSet.moveType === "ask" ? { type: "ask", target, card } : { type: "play", card };
}

/** @param {Table} table @param {Record<string, unknown>} move */
export function actionOf({ rules: { ruleSet, players, deck }, seat }, move) {
  const card = deck.card(move.card);
  if (ruleSet.moveType !== "ask") return card;
  const target = whole("target", move.target, 0, players - 1);
  if (target === seat) throw new ParlourError(`seat ${seat} cannot ask itself`);
  return (((target - seat + players) % players) - 1) * deck.cards.length + card;
}

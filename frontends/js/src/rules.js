// The rules: the game, its players and its options, and how they number the moves.
import * as asking from "./games/asking.js";
import { ensure, fields, flag, oneOf, whole } from "./errors.js";
import { GAMES, LIMITS } from "./generated.js";
import * as sevens from "./games/sevens.js";

/** @import { Move } from "./index.d.ts" */
/** @import { Choice, Game, RuleSet, Rules, View } from "./types.d.ts" */

/** @type {Record<string, RuleSet>} */
const RULE_SETS = { asking, sevens };
/** @type {Map<string, Rules>} */
const recent = new Map();

/** @param {unknown} name */
export function gameOf(name) {
  const names = GAMES.flatMap((game) => [game.name, ...game.alsoCalled]);
  const spelt = oneOf("game", name, names);
  return GAMES.filter((game) => game.name === spelt || game.alsoCalled.includes(spelt))[0];
}

/** @param {Game} game @param {number} players @param {unknown} changed */
export function rulesOf(game, players, changed = {}) {
  const given = fields("rules", changed, Object.keys(game.options));
  /** @type {Record<string, any>} */
  const options = {};
  for (const [name, option] of Object.entries(game.options)) {
    const value = (options[name] = name in given ? given[name] : option.default);
    if (value === option.default) continue;
    if (option.kind === "flag") flag(name, value);
    if (option.most) whole(name, value, 1, option.most);
    if (option.choices) options[name] = oneOf(name, value, option.choices);
  }
  whole("players", players, 2, LIMITS.seats);
  const key = JSON.stringify([game.name, players, options]);
  const rules = recent.get(key) ?? setUp(game, players, options);
  if (recent.size > 64) recent.clear();
  recent.set(key, rules);
  return rules;
}

/** @param {Game} game @param {number} players @param {Record<string, any>} options */
function setUp(game, players, options) {
  const ruleSet = RULE_SETS[game.ruleSet];
  const rules = { game, ruleSet, players, ...ruleSet.setUp(game, players, options) };
  whole("the number of cards", rules.deck.cards.length, players, LIMITS.cards);
  return rules;
}

// An action is a block times the deck's size, plus a card. Block 0 asks the seat to the left.

/** @param {Rules} rules */
export const actionCount = ({ ruleSet, players, deck }) =>
  deck.cards.length * (ruleSet.moveType === "ask" ? players - 1 : 1);

/** @param {View} view @param {Choice} action @returns {Move} */
export function moveOf({ rules: { ruleSet, players, deck }, seat }, action) {
  if (typeof action === "string") return { type: action };
  const card = deck.cards[action % deck.cards.length];
  const target = (seat + Math.floor(action / deck.cards.length) + 1) % players;
  return ruleSet.moveType === "ask" ? { type: "ask", target, card } : { type: "play", card };
}

/** @param {View} view @param {Record<string, unknown>} move */
export function actionOf({ rules: { ruleSet, players, deck }, seat }, move) {
  const card = deck.card(move.card);
  if (ruleSet.moveType !== "ask") return card;
  const target = whole("target", move.target, 0, players - 1);
  ensure(target !== seat, `seat ${seat} cannot ask itself`);
  return (((target - seat + players) % players) - 1) * deck.cards.length + card;
}

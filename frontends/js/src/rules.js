// A table's rules: the game, its size and its options.
import * as asking from "./asking/index.js";
import { ParlourError, fields, flag, oneOf, whole } from "./errors.js";
import { GAMES, LIMITS } from "./generated.js";
import * as sevens from "./sevens/index.js";

/** @import { Game, RuleSet, Rules } from "./types.d.ts" */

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
  const cards = rules.deck.cards.length;
  if (cards < players || cards > LIMITS.cards) {
    throw new ParlourError(`the rules make ${cards} cards, not ${players} to ${LIMITS.cards}`);
  }
  return rules;
}

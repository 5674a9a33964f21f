// The deck and the deal that a set of options makes.
import { Deck } from "../deck.js";
import { ParlourError, fold, list, quote, whole } from "../errors.js";
import { LIMITS, WORDS } from "../generated.js";
import { range } from "../numbers.js";

/** @import { Game } from "../types.d.ts" */

/**
 * What each game deals where `hand_size` is not given.
 * @type {Record<string, (players: number, cards: number, penalty: boolean) => Record<string, any>>}
 */
const USUAL = {
  happy_families(players, cards, penalty) {
    const each = penalty ? Math.max(Math.floor((3 * cards) / 4 / players), 1) : "all";
    const snap = players === 2;
    return { each: snap ? Math.floor(cards / 4) : each, replacements: snap, penalty };
  },
  sept_familles(players, cards) {
    return { each: Math.min(6, Math.floor(cards / players)), replacements: false, penalty: false };
  },
};

/** @param {Game} game @param {number} players @param {Record<string, any>} given */
export function setUp(game, players, given) {
  const deck = new Deck(
    names("families", given.families, game.families, "Family", LIMITS.families),
    names("roles", given.roles, game.roles, "Role", LIMITS.roles),
    spell,
  );
  if (given.teams && (players < 4 || players % 2)) {
    throw new ParlourError(`teams needs 4, 6 or 8 players, not ${players}`);
  }
  const cards = deck.cards.length;
  const usual = USUAL[game.name](players, cards, given.fishing_penalty);
  const size = given.hand_size ?? usual.each;
  const all = typeof size === "string" && fold(size) === "all";
  const each = all ? "all" : whole("hand_size", size, 1, Math.floor(cards / players));
  const replacements = given.replacements ?? usual.replacements;
  return {
    deck,
    dealt: each === "all" ? cards : each * players,
    options: { ...given, replacements, fishing_penalty: usual.penalty },
    written: {
      ...given,
      hand_size: each === usual.each ? null : each,
      replacements: replacements === usual.replacements ? null : replacements,
    },
  };
}

/**
 * @param {string} option @param {unknown} value @param {string[]} own @param {string} word
 * @param {number} most
 */
function names(option, value, own, word, most) {
  if (!Array.isArray(value)) {
    const count = whole(`${option}, if not a list of names,`, value ?? own.length, 2, most);
    return range(count).map((index) => own[index] ?? `${word} ${index + 1}`);
  }
  return list(option, value, 2, most).map((name) => {
    const tidy = typeof name === "string" ? name.trim().replace(/\s+/g, " ") : "";
    if (fold(tidy) && [...tidy].length <= LIMITS.name) return tidy;
    throw new ParlourError(`${option}: ${quote(name)} is not 1 to ${LIMITS.name} characters`);
  });
}

/** @param {string} family @param {string} role */
function spell(family, role) {
  const [trade, kin] = [WORDS.trades.get(family), WORDS.kin.get(role)];
  const plain = [role, ...(WORDS.roles.get(role) ?? [])].map((word) => `${word} ${family}`);
  if (trade === undefined || kin === undefined) return plain;
  return [...plain, ...plain.map((name) => `${name} the ${trade}${kin}`)];
}

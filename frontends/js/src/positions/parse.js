// Parses a position's JSON into a view of the start of the hand. Its log is not yet replayed.
import { ParlourError, PositionError, fields, flag, list, oneOf, whole } from "../errors.js";
import { KINDS, LIMITS, POSITION_KEYS } from "../generated.js";
import { range } from "../arrays.js";
import { gameOf, rulesOf } from "../rules.js";

/** @import { Position } from "../index.d.ts" */
/** @import { Logged, Rules, View } from "../types.d.ts" */

/** @type {Record<string, string[]>} */
const EVENT_KEYS = {
  ask: ["type", "seat", "target", "card", "given"],
  draw: ["type", "seat", "card"],
  family: ["type", "seat", "family"],
  foul: ["type", "seat"],
  play: ["type", "seat", "card"],
  pass: ["type", "seat"],
};
const EVENT_TYPES = Object.keys(EVENT_KEYS);
const ANY_EVENT_KEY = [...new Set(Object.values(EVENT_KEYS).flat())];

/** @param {unknown} given a position, or its JSON text @returns {View} */
export function parsePosition(given) {
  const parsed = typeof given === "string" ? parseJson(given) : given;
  const position = /** @type {Position} */ (fields("a position", parsed, POSITION_KEYS));
  const { players = 4, events = [], version = 1, strict = true } = position;
  const rules = rulesOf(gameOf(position.game), players, position.rules);
  whole("version", version, 1, 1);
  flag("strict", strict);
  checkCounts(position, players);
  const log = list("events", events, 0, LIMITS.events).map((event, index) => {
    try {
      return parseEvent(rules, event, strict);
    } catch (error) {
      throw error instanceof ParlourError ? new PositionError(error.message, index) : error;
    }
  });
  const seat = whole("seat", position.seat, 0, players - 1);
  const hand = rules.deck.setOf(list("hand", position.hand, 0, LIMITS.cards), "hand");
  const dealer = whole(
    "dealer",
    "dealer" in position ? position.dealer : guessDealer(rules, position, log),
    0,
    players - 1,
  );
  return {
    rules,
    position,
    seat,
    dealer,
    hand,
    log,
    sizes: dealtSizes(rules, dealer),
    pile: rules.deck.cards.length - rules.dealt,
    down: new Set(),
    warnings: [],
    laid: range(players).map(() => []),
    quiet: 0,
    pivot: -1,
  };
}

/** @param {Rules} rules @param {number} dealer */
function dealtSizes({ dealt, players }, dealer) {
  const [each, over] = [Math.floor(dealt / players), dealt % players];
  return range(players).map((seat) => each + +((seat - dealer - 1 + players) % players < over));
}

/**
 * The dealer is the seat just before the first mover. If the rules make the holder of a certain
 * card move first, the dealer is inferred from the hand sizes instead.
 * @param {Rules} rules @param {Position} position @param {Logged[]} log
 */
function guessDealer(rules, { seat: observer, hand, sizes }, log) {
  const first = log.find(({ kind }) => kind !== KINDS.family)?.seat ?? observer;
  const { players, options } = rules;
  const dealers = range(players).map((step) => (first + players - 1 + step) % players);
  const plays = log.filter(({ kind }) => kind === KINDS.play);
  const fits = (/** @type {number} */ dealer) =>
    dealtSizes(rules, dealer).every((dealt, seat) => {
      const size = dealt - plays.filter((play) => play.seat === seat).length;
      return size > 0 && size === (seat === observer ? hand.length : (sizes?.[seat] ?? size));
    });
  return (options.holderStarts ? dealers.find(fits) : undefined) ?? dealers[0];
}

/** @param {string} text */
function parseJson(text) {
  if (text.length > LIMITS.bytes) throw new ParlourError("a position is at most 4 MB");
  try {
    return JSON.parse(text.trim());
  } catch (error) {
    throw new ParlourError(`the position is not JSON: ${error}`);
  }
}

/** @param {Position} position @param {number} players */
function checkCounts(position, players) {
  for (const key of /** @type {const} */ (["sizes", "totals"])) {
    for (const count of key in position ? list(key, position[key], players, players) : []) {
      whole(`each of ${key}`, count, 0, LIMITS.points);
    }
  }
  for (const key of /** @type {const} */ (["pile", "hands_played"])) {
    if (key in position) whole(key, position[key], 0, LIMITS.points);
  }
}

/** @param {Rules} rules @param {unknown} given @param {boolean} strict @returns {Logged} */
function parseEvent({ game, ruleSet, players, deck }, given, strict) {
  const event = fields("an event", given, ANY_EVENT_KEY);
  const type = oneOf("event type", event.type, EVENT_TYPES);
  const kind = ruleSet.kinds[type] ?? (strict ? undefined : ruleSet.standIns[type]);
  if (kind === undefined) throw new ParlourError(`${game.name} has no ${type} events`);
  const stray = Object.keys(event).find((key) => !EVENT_KEYS[type].includes(key));
  if (stray) throw new ParlourError(`a ${type} event has no \`${stray}\``);
  const seat = whole("seat", event.seat, 0, players - 1);
  if (type === "ask") {
    const target = whole("target", event.target, 0, players - 1);
    if (target === seat) throw new ParlourError(`seat ${seat} asks itself`);
    return { kind: kind + +!flag("given", event.given), seat, target, card: deck.card(event.card) };
  }
  if (type === "family") return { kind, seat, target: -1, card: deck.family(event.family) };
  const named = type === "play" || (event.card ?? null) !== null;
  return { kind, seat, target: -1, card: named ? deck.card(event.card) : -1 };
}

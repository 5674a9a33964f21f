// The difficulty levels, as in policies/levels. A level is the grandmaster with a short memory and
// a habit: a simple rule that sometimes chooses the move instead of the network.
import { HABITS, KINDS, LEVEL_TEMPERATURE } from "./generated.js";
import { moveOf } from "./rules.js";
import { softmax } from "./sampling.js";

/** @import { Level, Logged, View } from "./types.d.ts" */

const USELESS = -1; // The rating of a move that the level knows will miss.
const { hit, miss, draw, luckyDraw } = KINDS;

/**
 * A level remembers the other seats' latest asks, the asks that it made or answered, and where each
 * card that it handed over has gone. An older miss is forgotten once the card moves.
 * @param {View} view @param {Logged[]} events newest first @param {Level} level
 * @returns {(Logged | undefined)[]} with undefined in place of each forgotten event
 */
export function remembered({ seat: observer, rules }, events, { span }) {
  const given = events.filter(({ kind, target }) => kind === hit && target === observer);
  const [handedOver, moved] = [new Set(given.map(({ card }) => card)), new Set()];
  let asks = 0;
  return events.map((event) => {
    const { kind, seat, target, card } = event;
    if (![hit, miss, luckyDraw].includes(kind)) return event;
    const [own, latest] = [seat === observer || target === observer, !moved.has(card)];
    const age = own || kind === luckyDraw ? asks + 1 : ++asks;
    if (kind !== miss) moved.add(card);
    const personal = kind === miss ? own && latest : own || (latest && handedOver.has(card));
    if (personal || age <= span * rules.players + ((card + 1) % 7) / 7) return event;
    return kind === luckyDraw ? { ...event, kind: draw, card: -1 } : undefined;
  });
}

/** @param {View} view @param {Logged[]} events those remembered, newest first @param {number} action */
function rateAsk(view, events, action) {
  const [{ deck }, move] = [view.rules, moveOf(view, action)];
  const [wanted, asked] = [action % deck.cards.length, "target" in move && move.target];
  let drawn = false;
  for (const { kind, seat, target, card } of events) {
    if (card === wanted && (kind === hit || kind === luckyDraw)) {
      if (seat !== asked) return USELESS;
      break;
    }
    const denied = kind === miss && card === wanted && (seat === asked || target === asked);
    if (denied && !drawn) return USELESS;
    drawn ||= seat === asked && (kind === draw || kind === luckyDraw);
  }
  const last = events.find(({ seat, target }) => seat === view.seat && target >= 0);
  return last && deck.familyOf(last.card) === deck.familyOf(wanted) ? 1 : 0;
}

/** @param {View} view @param {Level} level @param {number} card */
function ratePlay({ rules: { deck }, hand, down, pivot }, { habit }, card) {
  const steps = down.size ? Math.abs((card % deck.roles.length) - pivot) : 0;
  if (habit === HABITS.INNERMOST) return deck.roles.length - steps;
  if (habit === HABITS.OUTERMOST) return steps;
  return deck.members(deck.familyOf(card)).filter((member) => hand.has(member)).length;
}

/**
 * A level's logits: the network's probabilities, mixed with the moves that fit its habit best.
 * @param {View} view @param {Level} level @param {Logged[]} events those remembered
 * @param {number[]} actions @param {number[]} logits one for each action
 */
export function withHabit(view, level, events, actions, logits) {
  const ratings = actions.map((action) =>
    level.habit === HABITS.CARRY_ON ? rateAsk(view, events, action) : ratePlay(view, level, action),
  );
  const top = Math.max(...ratings);
  const share = level.lapse / ratings.filter((rating) => rating === top).length;
  const useful = logits.map((logit, index) =>
    ratings[index] === USELESS && top > USELESS ? -Infinity : logit,
  );
  return softmax(useful, LEVEL_TEMPERATURE).map((planned, index) =>
    Math.log(Math.max((1 - level.lapse) * planned + share * +(ratings[index] === top), 1e-30)),
  );
}

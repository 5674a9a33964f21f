// From a position to the seat's view, and the moves to choose from.
import { range, sum } from "../arrays.js";
import { ParlourError, PositionError, ensure, fields, list, oneOf, whole } from "../errors.js";
import { LIMITS, SNAPSHOT_KEYS } from "../generated.js";
import { actionOf } from "../rules.js";
import { parsePosition } from "./parse.js";
import { Referee } from "./referee.js";

/** @import { Allowed, Turn, View } from "../types.d.ts" */

const LENIENT_HINT = '; to get a move anyway, add "strict": false';

/**
 * Every position is first read as the app states it. The first break of the rules is an error for a
 * strict position, and a warning for a lenient one. What no rules could allow is always an error.
 * @param {unknown} given
 */
export function readPosition(given) {
  try {
    return read(parsePosition(given));
  } catch (error) {
    const plain = error instanceof ParlourError && !(error instanceof PositionError);
    throw plain ? new PositionError(error.message) : error;
  }
}

/** @param {View} view @returns {Turn} */
function read(view) {
  const { rules, position, warnings } = view;
  const strict = position.strict !== false;
  const snapshot = strict
    ? SNAPSHOT_KEYS.some((key) => key in position)
    : "sizes" in position && !view.log.length;
  const replayed = replay(view);
  const { allowed, partial } = applySnapshot(view);
  let fault = faultIn(() => checkKeys(view, snapshot, partial));
  if (!snapshot && !partial) {
    fault ??= replayed.fault;
    if (replayed.counts !== countsOf(view)) {
      fault ??= new PositionError("the events do not match the snapshot, so the snapshot is used");
    }
  }
  fault ??= faultIn(() => rules.ruleSet.checkView(view));
  if (partial) fault ??= faultIn(() => rules.ruleSet.checkEnding(view));
  if (fault) warnings.unshift(fault.message);
  if (strict && warnings.length) {
    throw Object.assign(fault ?? new PositionError(""), { message: warnings[0] + LENIENT_HINT });
  }
  const sound = !snapshot && !partial && !fault;
  // A truncated history can look complete if we guess the dealer, so the position must give one.
  return turnOf(view, allowed, sound && "dealer" in position, sound && replayed.mustDraw);
}

/**
 * @param {View} view @param {Allowed[]} allowed @param {boolean} wholeLog @param {boolean} mustDraw
 * @returns {Turn}
 */
function turnOf(view, allowed, wholeLog, mustDraw) {
  const { rules, position, warnings } = view;
  const choices = allowed.map(({ choice }) => choice);
  const named = choices.filter((choice) => typeof choice === "number");
  let actions = mustDraw && !named.length ? [] : rules.ruleSet.legal(view);
  if (mustDraw && actions.length) {
    warnings.push(`by the rules, seat ${view.seat} must draw first`);
    wholeLog = false;
  }
  // A bot can judge only the moves that our rules allow.
  if (position.allowed) actions = actions.filter((action) => named.includes(action));
  if (named.length && !actions.length) {
    warnings.push("no move in `allowed` is one that the rules allow");
    [actions, wholeLog] = [[...new Set(named)].sort((one, other) => one - other), false];
  }
  const usual = view.pile ? "draw" : "pass";
  const forced = !allowed.length || choices.includes(usual) ? usual : choices[0];
  return { view, actions, forced, allowed, wholeLog };
}

/** @param {() => void} check @param {number} [event] */
function faultIn(check, event) {
  try {
    check();
  } catch (error) {
    if (error instanceof PositionError) return error;
    if (error instanceof ParlourError) return new PositionError(error.message, event);
    throw error;
  }
}

/** Apply the log to the view, and check each event until the first fault. @param {View} view */
function replay(view) {
  const [{ ruleSet }, referee] = [view.rules, new Referee(view)];
  let fault;
  for (const [index, event] of view.log.entries()) {
    const before = view.log[index - 1];
    fault ??= faultIn(() => ruleSet.checkEvent(referee, event, before), index);
    ruleSet.apply(view, event, before);
  }
  fault ??= faultIn(() => referee.checkHand());
  fault ??= faultIn(() => ruleSet.checkTurn(referee, view.seat));
  return { fault, mustDraw: referee.drawer >= 0, counts: countsOf(view) };
}

/** @param {View} view */
const countsOf = ({ sizes, pile, down }) => String([sizes, pile, [...down].sort()]);

/** @param {View} view @param {boolean} snapshot @param {boolean} partial */
function checkKeys({ position, rules }, snapshot, partial) {
  const strict = position.strict !== false;
  ensure(!strict || !position.allowed, "a strict position takes no `allowed`");
  ensure(
    !strict || !snapshot || !position.events,
    "a position has a snapshot or `events`, not both",
  );
  const history = strict ? ["events", "dealer"] : partial ? [] : ["events"];
  for (const key of snapshot ? ["sizes"] : history) {
    ensure(key in position, `this position needs \`${key}\``);
  }
  const hands = rules.options.hands ?? 1;
  const played = whole("hands_played", position.hands_played ?? 0, 0, hands - 1);
  ensure(
    !played === !sum(position.totals ?? []),
    "`totals` must have a score above 0 if, and only if, `hands_played` is above 0",
  );
}

/** Override the result of the events with the snapshot, the hand and `allowed`. @param {View} view */
function applySnapshot(view) {
  const { rules, position, hand } = view;
  for (const key of SNAPSHOT_KEYS) {
    if (key in position && key !== "sizes" && !rules.ruleSet.snapshotKeys.includes(key)) {
      view.warnings.push(`\`${key}\` means nothing in ${rules.game.name}`);
      delete position[key];
    }
  }
  rules.ruleSet.readSnapshot(view);
  for (const card of hand) {
    ensure(!view.down.has(card), `${rules.deck.cards[card]} is both on the table and in the hand`);
  }
  ensure("allowed" in position || view.down.size < rules.deck.cards.length, "the hand is over");
  const allowed = readAllowed(view);
  // The snapshot may show that the events do not go back to the deal.
  const counted = sum(view.sizes) + view.pile + view.down.size;
  const moreDown = counted > rules.deck.cards.length && rules.ruleSet.snapshotKeys[0] in position;
  const otherSizes = String(position.sizes ?? view.sizes) !== String(view.sizes);
  const cut = otherSizes && !("dealer" in position) && view.log.length > 0;
  const partial = position.strict === false && (moreDown || cut);
  settleSizes(view, allowed, partial);
  return { allowed, partial };
}

/** @param {View} view @returns {Allowed[]} */
function readAllowed(view) {
  const { position, rules } = view;
  const moves = "allowed" in position ? list("allowed", position.allowed, 1, LIMITS.allowed) : [];
  return moves.map((given, index) => {
    try {
      const move = fields("a move", given, ["type", "target", "card", "id"]);
      const type = oneOf("move type", move.type, [rules.ruleSet.moveType, "pass", "draw"]);
      if (type === "pass" || type === "draw") return { ...move, choice: type };
      const card = rules.deck.card(move.card);
      ensure(!view.down.has(card), `${rules.deck.cards[card]} is already on the table`);
      ensure(type === "ask" || view.hand.has(card), `${rules.deck.cards[card]} is not in the hand`);
      return { ...move, choice: actionOf(view, move) };
    } catch (error) {
      if (error instanceof ParlourError) error.message = `allowed[${index}]: ${error.message}`;
      throw error;
    }
  });
}

/**
 * Trust the hand first, then `sizes` and `pile`, and then the events. No card counts twice.
 * @param {View} view @param {Allowed[]} allowed the app's moves, whose targets must hold cards
 * @param {boolean} partial
 */
function settleSizes(view, allowed, partial) {
  const { position, seat, warnings } = view;
  const [held, cards] = [view.hand.size, view.rules.deck.cards.length];
  const sizes =
    position.sizes?.map((size) => whole("each of sizes", size, 0, cards)) ??
    view.sizes.map((size, other) =>
      Math.max(size, +allowed.some(({ target }) => target === other)),
    );
  if (position.sizes && sizes[seat] !== held) {
    warnings.push(`sizes gives seat ${seat} ${sizes[seat]} cards, but it has ${held}`);
  }
  sizes[seat] = held;
  let spare = cards - view.down.size - sum(sizes);
  let pile = whole("pile", position.pile ?? Math.max(Math.min(view.pile, spare), 0), 0, cards);
  spare -= pile;
  if (spare && (position.sizes || !partial)) {
    warnings.push(`the hands, pile and table add up to ${cards - spare}, not ${cards}`);
  }
  const others = range(sizes.length).filter((other) => other !== seat);
  for (; spare < 0; spare++) {
    const largest = others.reduce((best, other) => (sizes[other] > sizes[best] ? other : best));
    if (sizes[largest] >= pile) sizes[largest]--;
    else pile--;
  }
  for (; spare > 0 && !position.sizes; spare--) {
    sizes[others.reduce((best, other) => (sizes[other] < sizes[best] ? other : best))]++;
  }
  Object.assign(view, { sizes, pile });
}

// From a position to the table as it lies and the moves to choose from.
import { actionOf } from "./actions.js";
import { ParlourError, PositionError, fields, list, oneOf, whole } from "./errors.js";
import { dealtTable } from "./fields.js";
import { LIMITS, SNAPSHOT_KEYS } from "./generated.js";
import { range, sum } from "./numbers.js";

/** @import { Replay, Table, View } from "./types.d.ts" */

const LENIENT_HINT = '; to be answered all the same, add "strict": false';

/** Every position is read on the app's word, and then held to the rules. @param {unknown} given */
export function readPosition(given) {
  try {
    return read(dealtTable(given));
  } catch (error) {
    const plain = error instanceof ParlourError && !(error instanceof PositionError);
    throw plain ? new PositionError(error.message) : error;
  }
}

/** @param {Table} table @returns {View} */
function read(table) {
  const { rules, position, warnings } = table;
  const dealt = { sizes: [...table.sizes], pile: table.pile };
  const { named, cardless } = takeWord(table);
  let mustDraw = false;
  let wholeLog = false;
  try {
    const replay = holdToRules(table, dealt);
    [mustDraw, wholeLog] = [replay?.mustDraw ?? false, Boolean(replay)];
  } catch (fault) {
    if (!(fault instanceof ParlourError)) throw fault;
    if (position.strict !== false)
      throw Object.assign(fault, { message: fault.message + LENIENT_HINT });
    warnings.unshift(fault.message);
  }
  let actions = mustDraw && !named.length ? [] : rules.ruleSet.legal(table);
  if (mustDraw && actions.length) {
    warnings.push(`by the rules, seat ${table.seat} must draw first`);
    wholeLog = false;
  }
  // A bot knows the worth only of moves that its own rules allow.
  if (position.allowed) actions = actions.filter((action) => named.includes(action));
  if (named.length && !actions.length) {
    warnings.push("no move in `allowed` is one that the rules allow");
    [actions, wholeLog] = [[...new Set(named)].sort((one, other) => one - other), false];
  }
  const own = rules.ruleSet.forcedMove;
  const type = cardless.length && !cardless.includes(own) ? cardless[0] : own;
  return { table, actions, forced: { type }, wholeLog };
}

/** Throws only at what makes no sense under any rules. @param {Table} table */
function takeWord(table) {
  const { rules, position, hand } = table;
  for (const key of SNAPSHOT_KEYS) {
    if (key in position && key !== "sizes" && !rules.ruleSet.snapshotKeys.includes(key)) {
      table.warnings.push(`\`${key}\` means nothing in ${rules.game.name}`);
      delete position[key];
    }
  }
  rules.ruleSet.follow(table);
  const both = [...hand].find((card) => table.down.has(card));
  if (both !== undefined) {
    throw new ParlourError(`${rules.deck.cards[both]} is in two places: the table and the hand`);
  }
  if (!("allowed" in position) && table.down.size === rules.deck.cards.length) {
    throw new ParlourError("the hand is over, so there is no move to make");
  }
  const allowed = readAllowed(table);
  settleSizes(table, allowed.targets);
  return allowed;
}

/** @param {Table} table */
function readAllowed(table) {
  const { position, rules } = table;
  /** @type {{ named: number[], targets: number[], cardless: ("pass" | "draw")[] }} */
  const allowed = { named: [], targets: [], cardless: [] };
  const moves = "allowed" in position ? list("allowed", position.allowed, 1, LIMITS.allowed) : [];
  for (const [index, given] of moves.entries()) {
    try {
      const move = fields("a move", given, ["type", "target", "card"]);
      const type = oneOf("move type", move.type, [rules.ruleSet.moveType, "pass", "draw"]);
      if (type === "pass" || type === "draw") allowed.cardless.push(type);
      else allowed.named.push(actionOf(table, move));
      if (move.target < rules.players) allowed.targets.push(move.target);
    } catch (error) {
      if (error instanceof ParlourError) error.message = `allowed[${index}]: ${error.message}`;
      throw error;
    }
  }
  return allowed;
}

/**
 * The hand wins over `sizes` and `pile`, and they over the count. No card is counted twice.
 * @param {Table} table @param {number[]} targets the seats that may be asked
 */
function settleSizes(table, targets) {
  const { position, seat, warnings } = table;
  const [held, cards] = [table.hand.size, table.rules.deck.cards.length];
  const sizes =
    position.sizes?.map((size) => whole("each of sizes", size, 0, cards)) ??
    table.sizes.map((size, other) => Math.max(size, +targets.includes(other)));
  if (position.sizes && sizes[seat] !== held) {
    warnings.push(`sizes gives seat ${seat} ${sizes[seat]} cards, but it has ${held}`);
  }
  sizes[seat] = held;
  let spare = cards - table.down.size - sum(sizes);
  let pile = whole("pile", position.pile ?? Math.max(Math.min(table.pile, spare), 0), 0, cards);
  spare -= pile;
  if (spare) warnings.push(`the hands, pile and table add up to ${cards - spare}, not ${cards}`);
  const others = range(sizes.length).filter((other) => other !== seat);
  for (; spare < 0; spare++) {
    const largest = others.reduce((best, other) => (sizes[other] > sizes[best] ? other : best));
    if (sizes[largest] >= pile) sizes[largest]--;
    else pile--;
  }
  for (; spare > 0 && !position.sizes; spare--) {
    sizes[others.reduce((best, other) => (sizes[other] < sizes[best] ? other : best))]++;
  }
  Object.assign(table, { sizes, pile });
}

/**
 * @param {Table} table @param {Pick<Table, "sizes" | "pile">} dealt
 * @returns {Replay | null} null for a position that gives only the table as it lies
 */
function holdToRules(table, dealt) {
  const { position, seat, warnings } = table;
  const { ruleSet } = table.rules;
  const strict = position.strict !== false;
  if (strict && position.allowed) throw new PositionError("a strict position takes no `allowed`");
  ruleSet.checkMatch(table);
  let replay = null;
  if (SNAPSHOT_KEYS.some((key) => key in position) && (strict || !table.log.length)) {
    if (!position.sizes || (strict && position.events)) {
      const first = ruleSet.snapshotKeys[0];
      throw new PositionError(`\`${first}\` and \`sizes\` go together, in place of \`events\``);
    }
    ruleSet.checkSnapshot({ ...table, pile: dealt.pile });
  } else {
    const missing = ["events", "dealer"].find((key) => !(key in position));
    if (missing) throw new PositionError(`a position needs \`${missing}\``);
    replay = ruleSet.replay({ ...table, ...dealt });
    if (replay.mover !== seat) {
      const whose = replay.mover < 0 ? "the holder of the starting card" : `seat ${replay.mover}`;
      throw new PositionError(`it is not seat ${seat}'s turn: ${whose} is to move`);
    }
    const [counted, given] = [replay, table].map(({ sizes, pile, down }) =>
      String([sizes, pile, [...down].sort()]),
    );
    if (counted !== given) {
      throw new PositionError("the events do not lead to the table as it is given, which wins");
    }
  }
  if (strict && warnings.length) throw new PositionError(warnings[0]);
  return replay;
}

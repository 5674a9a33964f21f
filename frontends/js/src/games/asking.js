// Happy Families and 7 Familles. `RuleSet` in types.d.ts describes these names.
import { marks, range, sum } from "../arrays.js";
import { Deck } from "../deck.js";
import { ParlourError, PositionError, ensure, fold, list, quote, whole } from "../errors.js";
import { KINDS, LIMITS, WORDS } from "../generated.js";
import { bestFirst } from "../order.js";
import { PILE } from "../positions/referee.js";

/** @import { Referee } from "../positions/referee.js" */
/** @import { Game, Logged, View } from "../types.d.ts" */

export const moveType = "ask";
export const kinds = { ask: KINDS.hit, draw: KINDS.draw, family: KINDS.family, foul: KINDS.foul };
export const standIns = { pass: KINDS.foul };
export const snapshotKeys = ["laid", "pile"];

/**
 * The hand size of each game if `hand_size` is not given.
 * @type {Record<string, (players: number, cards: number, penalty: boolean) => number | "all">}
 */
const USUAL_HAND_SIZE = {
  happy_families(players, cards, penalty) {
    if (players === 2) return Math.floor(cards / 4);
    return penalty ? Math.max(Math.floor((3 * cards) / 4 / players), 1) : "all";
  },
  sept_familles: (players, cards) => Math.min(6, Math.floor(cards / players)),
};

/** @param {Game} game @param {number} players @param {Record<string, any>} given */
export function setUp(game, players, given) {
  const deck = new Deck(
    names("families", given.families, game.families, "Family", LIMITS.families),
    names("roles", given.roles, game.roles, "Role", LIMITS.roles),
    spell,
    WORDS.ownNames,
  );
  const even = players >= 4 && players % 2 === 0;
  ensure(even || !given.teams, `teams needs 4, 6 or 8 players, not ${players}`);
  const cards = deck.cards.length;
  const dealt = (/** @type {number | "all"} */ size) => (size === "all" ? cards : size * players);
  const plain = USUAL_HAND_SIZE[game.name](players, cards, false);
  const usual = USUAL_HAND_SIZE[game.name](players, cards, given.fishing_penalty);
  const size = given.hand_size ?? usual;
  const all = typeof size === "string" && fold(size) === "all";
  const total = dealt(all ? "all" : whole("hand_size", size, 1, Math.floor(cards / players)));
  const implied = [plain, usual].find((other) => dealt(other) === total);
  const each = implied ?? (total === cards ? "all" : size);
  const [pile, snap] = [total < cards, game.name === "happy_families" && players === 2];
  const cannotTie = (given.teams || players === 2) && deck.families.length % 2 === 1;
  // An option that cannot affect play takes its default, so observations do not show it.
  const options = {
    ...given,
    hand_size: each,
    fishing_penalty: total === dealt(usual) && total !== dealt(plain),
    replacements: pile ? (given.replacements ?? snap) : snap,
    lucky_draw: pile && given.lucky_draw,
    next_turn: players === 2 ? "left" : given.next_turn,
    tiebreak: cannotTie ? "shared" : given.tiebreak,
  };
  const replacements = options.replacements === snap ? null : options.replacements;
  const written = { ...options, hand_size: implied ? null : each, replacements };
  return { deck, dealt: total, options, written };
}

/**
 * @param {string} option @param {unknown} value @param {string[]} own @param {string} word
 * @param {number} most
 */
function names(option, value, own, word, most) {
  const listed = Array.isArray(value) ? value : [value];
  const nested = listed.some((item) => typeof item === "object" && item !== null);
  ensure(
    !nested && listed.length <= most,
    `${option} must be a number or a list of 2 to ${most} names${WORDS.ownNames}`,
  );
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

/** @param {Logged} [event] */
const isDraw = (event) => event?.kind === KINDS.draw || event?.kind === KINDS.luckyDraw;

/** @param {View} view @param {Logged} draw @param {Logged} [before] */
const isLucky = ({ rules }, { seat, card }, before) =>
  rules.options.lucky_draw &&
  before?.kind === KINDS.miss &&
  before.seat === seat &&
  before.card === card;

/** @param {View} view @param {Logged} event @param {Logged} [before] */
export function apply(view, event, before) {
  const [{ rules, hand, sizes }, { kind, seat, target, card }] = [view, event];
  const progress = isDraw(event) || kind === KINDS.family;
  view.quiet = progress ? 0 : Math.min(view.quiet + 1, rules.options.stall_limit);
  if (kind === KINDS.hit) {
    sizes[seat]++;
    sizes[target]--;
  } else if (isDraw(event)) {
    sizes[seat]++;
    view.pile--;
    if (isLucky(view, event, before)) event.kind = KINDS.luckyDraw;
  } else if (kind === KINDS.family) {
    if (rules.deck.members(card).some((member) => hand.has(member) || view.down.has(member)))
      return;
    sizes[seat] -= rules.deck.roles.length;
    layDown(view, seat, card);
  }
}

/** @param {View} view @param {number} seat @param {number} family */
function layDown({ rules: { deck }, laid, down }, seat, family) {
  ensure(!laid.flat().includes(family), `the ${deck.families[family]} family is twice in \`laid\``);
  laid[seat].push(family);
  deck.members(family).forEach((card) => down.add(card));
}

/** @param {View} view */
export function readSnapshot(view) {
  const [{ deck, players }, { position }] = [view.rules, view];
  if (!("laid" in position)) return;
  Object.assign(view, { laid: range(players).map(() => []), down: new Set() });
  for (const [seat, listed] of list("laid", position.laid, players, players).entries()) {
    for (const name of list("each of laid", listed, 0, LIMITS.cards)) {
      layDown(view, seat, deck.family(name));
    }
  }
}

/** @param {View} view */
export function legal({ rules: { deck, players }, seat, hand, sizes }) {
  const cards = deck.cards.length;
  const families = new Set([...hand].map((card) => deck.familyOf(card)));
  const wanted = range(cards).filter(
    (card) => families.has(deck.familyOf(card)) && !hand.has(card),
  );
  return range(players - 1)
    .filter((block) => sizes[(seat + block + 1) % players])
    .flatMap((block) => wanted.map((card) => block * cards + card));
}

/** @param {View} view @param {string} encoding @param {number[]} order */
export function encode({ rules, seat, hand, sizes, pile, laid, quiet }, encoding, order) {
  const { deck, options } = rules;
  const [cards, families] = [deck.cards.length, deck.families.length];
  const roles = deck.roles.length;
  const familyOrder = range(families).map((place) => Math.floor(order[place * roles] / roles));
  const flags = [
    options.next_turn === "asked",
    options.lucky_draw,
    options.fishing_penalty,
    options.replacements,
    options.teams,
    options.open_memory,
    options.tiebreak === "replay",
  ];
  return {
    shared: [
      ...marks(hand, order),
      pile / cards,
      Math.min(quiet / 100, 1),
      quiet / options.stall_limit,
      rules.dealt / cards,
      ...flags.map(Number),
    ],
    own: (/** @type {number} */ other) => [
      sizes[other] / cards,
      laid[other].length / families,
      +(other === seat),
      +(options.teams && other !== seat && (other - seat) % 2 === 0),
      ...marks(options.open_memory ? laid[other] : [], familyOrder),
      ...(encoding === "events" ? marks(laid[other], familyOrder) : []),
    ],
  };
}

/**
 * The families with the most cards held come first. In each family, the cards held come last.
 * @param {View} view @param {number} salt a number that breaks ties
 */
export function orderCards({ rules: { deck }, hand }, salt) {
  const roles = deck.roles.length;
  const cardsOf = (/** @type {number} */ family) =>
    range(roles).map((role) => family * roles + role);
  const held = (/** @type {number} */ family) => sum(marks(hand, cardsOf(family)));
  return bestFirst(range(deck.families.length), held, salt + 64).flatMap((family) =>
    bestFirst(cardsOf(family), (card) => +!hand.has(card), salt),
  );
}

/** A position can repeat if its log is too short to count the moves since a draw or family. @param {View} view */
export function mayRecur({ rules, log, quiet }) {
  return quiet >= Math.min(log.length, rules.options.stall_limit);
}

/** Skips seats until one can ask or must draw. @param {Referee} referee @param {number} seat */
export function checkTurn(referee, seat) {
  const { rules, sizes, pile, quiet } = referee.view;
  const inHands = sum(sizes);
  ensure(pile || !sizes.includes(inHands), "the hand is over, as only one seat holds cards");
  while (referee.drawer < 0 && [0, inHands].includes(sizes[referee.turn])) {
    if (pile) referee.drawer = referee.turn;
    referee.turn = referee.leftOf(referee.turn);
  }
  ensure(referee.drawer >= 0 || quiet < rules.options.stall_limit, "the hand is over");
  const mover = referee.drawer < 0 ? referee.turn : referee.drawer;
  ensure(seat === mover, `it is not seat ${seat}'s turn: seat ${mover} is to move`);
}

/** @param {Referee} referee @param {Logged} event @param {Logged} [before] */
export function checkEvent(referee, event, before) {
  const [{ rules, pile }, { kind, seat, card }] = [referee.view, event];
  if (kind === KINDS.family) {
    const given = before?.kind === KINDS.hit && rules.deck.familyOf(before.card) === card;
    const completed = before?.seat === seat && (given || isDraw(before));
    ensure(completed || !referee.begun, `seat ${seat} has not just completed that family`);
    rules.deck.members(card).forEach((member) => referee.move(member, seat));
    if (rules.options.replacements && referee.begun && pile) referee.drawer = seat;
    return;
  }
  checkTurn(referee, seat);
  referee.begun = true;
  if (isDraw(event)) return checkDraw(referee, event, before);
  ensure(referee.drawer < 0, `seat ${seat} must draw first`);
  if (kind === KINDS.foul) referee.turn = referee.leftOf(seat);
  else checkAsk(referee, event);
}

/** @param {Referee} referee @param {Logged} ask */
function checkAsk(referee, { kind, seat, target, card }) {
  const [{ deck, options }, { sizes, down, pile }] = [referee.view.rules, referee.view];
  ensure(sizes[target], `seat ${seat} asks seat ${target}, which holds no cards`);
  ensure(!down.has(card), `${deck.cards[card]} is already on the table`);
  referee.lacks(seat, card);
  const held = deck.members(deck.familyOf(card)).some((member) => referee.mayHold(seat, member));
  ensure(held, `seat ${seat} asks for ${deck.cards[card]}, but can hold no card of that family`);
  if (kind === KINDS.hit) return referee.move(card, target, seat);
  referee.lacks(target, card);
  referee.turn = options.next_turn === "asked" ? target : referee.leftOf(seat);
  if (pile) referee.drawer = seat;
}

/** @param {Referee} referee @param {Logged} draw @param {Logged} [before] */
function checkDraw(referee, draw, before) {
  const [{ view }, { seat, card }] = [referee, draw];
  ensure(referee.drawer >= 0, `seat ${seat} draws, but no draw is due`);
  referee.drawer = -1;
  if (isLucky(view, draw, before)) referee.turn = seat;
  else ensure(card < 0 || seat === view.seat, `the card that seat ${seat} drew is hidden`);
  if (card >= 0) referee.move(card, PILE, seat);
  else referee.places = referee.places.map((places) => places | ((places >> PILE) << seat));
  if (view.pile === 1) referee.places = referee.places.map((places) => places & ~(1 << PILE));
}

/** @param {View} view */
export function checkEnding({ rules: { deck }, log, laid }) {
  for (const [index, { kind, seat, card }] of log.entries()) {
    if (kind === KINDS.family && !laid[seat].includes(card)) {
      const name = deck.families[card];
      throw new PositionError(`the ${name} family is not in seat ${seat}'s \`laid\``, index);
    }
  }
}

/** @param {View} view */
export function checkView({ rules: { deck, dealt }, seat, hand, pile }) {
  const most = deck.cards.length - dealt;
  ensure(pile <= most, `pile is ${pile}, but under these rules it starts with ${most} cards`);
  ensure(hand.size || pile, `seat ${seat} has no cards and there is no pile, so it has no turn`);
  for (const [family, name] of deck.families.entries()) {
    const complete = deck.members(family).every((card) => hand.has(card));
    ensure(!complete, `seat ${seat} holds the whole ${name} family, and must lay it down`);
  }
}

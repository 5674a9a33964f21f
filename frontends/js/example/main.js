// A complete card app with its own rules. It keeps no event log, so it sends the played cards.
import { LEVELS, load } from "parlour-bots";

/** @import { Move } from "parlour-bots" */

const RANKS = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"];
const SUITS = ["♥", "♦", "♣", "♠"];
const DECK = SUITS.flatMap((suit) => RANKS.map((rank) => rank + suit));
const element = (/** @type {string} */ id) =>
  /** @type {HTMLElement} */ (document.getElementById(id));
const level = /** @type {HTMLSelectElement} */ (element("level"));

const undealt = [...DECK];
const deal = () => undealt.splice(Math.floor(Math.random() * undealt.length), 1)[0];
const hands = SUITS.map(() => new Set(RANKS.map(deal)));
/** @type {string[]} */
const table = [];

/** @param {string} card */
function fits(card) {
  const rank = RANKS.indexOf(card.slice(0, -1));
  return rank === 6 || table.includes(RANKS[rank + (rank < 6 ? 1 : -1)] + card.at(-1));
}

/** @param {number} seat @returns {Promise<Move>} */
async function botMove(seat) {
  const hand = [...hands[seat]];
  /** @type {Move[]} */
  const plays = hand.filter(fits).map((card) => ({ type: "play", card }));
  const allowed = [...plays, /** @type {Move} */ ({ type: "pass" })];
  const bot = await load("sevens", { policy: LEVELS[level.selectedIndex] ?? "grandmaster" });
  const { allowed_index = 0 } = await bot.advise({
    game: "sevens",
    rules: { start: "any_seven" },
    strict: false,
    seat,
    hand,
    table,
    sizes: hands.map(({ size }) => size),
    allowed,
  });
  return allowed[allowed_index];
}

/** @returns {Promise<Move>} */
function yourMove() {
  return new Promise((resolve) => {
    const buttons = [...DECK.filter((card) => hands[0].has(card)), "Pass"].map((card) => {
      const button = document.createElement("button");
      button.textContent = card;
      button.disabled = card !== "Pass" && !fits(card);
      button.onclick = () => resolve(card === "Pass" ? { type: "pass" } : { type: "play", card });
      return button;
    });
    element("hand").replaceChildren(...buttons);
  });
}

level.append(...[...LEVELS, "grandmaster"].map((name) => new Option(name)));
await load("sevens");
element("status").textContent = "Your turn.";
for (let seat = 0; hands.every(({ size }) => size); seat = (seat + 1) % hands.length) {
  const move = await (seat ? botMove(seat) : yourMove());
  if (move.type === "play") {
    hands[seat].delete(move.card);
    table.push(move.card);
  }
  const rows = SUITS.map((suit) =>
    DECK.filter((card) => card.endsWith(suit) && table.includes(card)),
  );
  element("rows").textContent = rows.map((row) => row.join(" ")).join("\n");
  element("status").textContent = `The bots hold ${hands
    .slice(1)
    .map(({ size }) => size)
    .join(", ")} cards.`;
}
element("hand").replaceChildren();
element("status").textContent = hands[0].size ? "A bot wins." : "You win.";

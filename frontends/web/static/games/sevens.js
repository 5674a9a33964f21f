// The web table of Sevens: a row for each suit, and one tap to play a card.

/** @import { About, Card, RuleSet } from "../types.d.ts" */
import { button, el } from "../dom.js";
import { seatNode } from "../seats.js";

/** @param {Card} card */
const signOf = ({ spoken, role }) => spoken.slice(role.length);

/** @param {Card} card */
function face(card) {
  const className = `card pips${"♥♦".includes(signOf(card)) ? " red" : ""}`;
  const parts = [el("b", {}, card.role), el("span", {}, signOf(card))];
  return el("span", { className, role: "img", ariaLabel: card.spoken }, ...parts);
}

/** @param {Card} card */
const gap = (card) =>
  el("span", { className: "gap", ariaHidden: "true" }, card.role, el("br"), signOf(card));

/** @param {About} about @returns {RuleSet} */
export default function sevens({ cards, roles }) {
  /** @param {string[]} names */
  const inOrder = (names) => cards.filter(({ name }) => names.includes(name));
  /** @param {string[]} names */
  const faces = (names) => inOrder(names).map(face);

  return {
    hand: faces,
    openHand: faces,
    winnings: () => [],

    spread({ rows }) {
      const places = cards.map((card) => (rows.includes(card.name) ? face(card) : gap(card)));
      const node = el("div", { id: "rows", role: "group", ariaLabel: "The rows" }, ...places);
      node.style.setProperty("--ranks", `${roles.length}`);
      return [node];
    },

    shown: ({ card }) => faces(card ? [card] : []),

    flight({ seat, card }) {
      const index = cards.findIndex(({ name }) => name === card);
      const to = document.querySelectorAll("#rows > *")[index];
      return to ? { card: face(cards[index]), from: seatNode(seat), to } : null;
    },

    moveCards(scene, { seat, card }) {
      if (!card) return;
      const place = scene.seats[seat];
      scene.rows.push(card);
      place.size -= 1;
      place.hand &&= place.hand.filter((name) => name !== card);
    },

    offer({ moves, seats, viewer }, { chosen, play }) {
      const hand = inOrder(seats[viewer ?? 0].hand ?? []).map((card) => {
        const move = moves.find((legal) => legal.card === card.name);
        if (!move) return el("span", { className: "unplayable" }, face(card));
        return button(
          card.name === chosen.card ? "pick picked" : "pick",
          () => play(move),
          face(card),
        );
      });
      const which = moves.length > 1 ? "a glowing card" : "the glowing card";
      return { prompt: `Your turn! Play ${which}.`, hand, choices: [] };
    },
  };
}

// The web table of the asking games: pick a family, then a card, then a player.

/** @import { About, Card, Chooser, Move, RuleSet, Seat, State } from "../types.d.ts" */
import { button, byId, counted, el } from "../dom.js";
import { portrait } from "./portraits.js";
import { avatar, seatNode } from "../seats.js";

const back = () => el("span", { className: "card back" });

/** @type {(name: string, picked: boolean) => string} */
const classes = (name, picked) => (picked ? `${name} picked` : name);

/** @param {About} about @returns {RuleSet} */
export default function asking({ cards, families, roles }) {
  const byName = new Map(cards.map((card) => [card.name, card]));
  /** @param {string | undefined} name */
  const cardOf = (name) => /** @type {Card} */ (byName.get(name ?? ""));
  /** @param {string | undefined} family */
  const members = (family) => cards.filter((card) => card.family === family);

  /** Neighbours in the deck get opposite hues. @param {HTMLElement} node @param {string} family */
  function tinted(node, family) {
    const index = families.indexOf(family);
    const step = Math.floor(index / 2) + (index % 2) * Math.ceil(families.length / 2);
    node.style.setProperty("--hue", `${25 + (360 * step) / families.length}`);
    return node;
  }

  /** @param {Card} card */
  function face({ spoken, caption, family, role }) {
    const card = el(
      "span",
      { className: "card person", role: "img", ariaLabel: spoken },
      el("b", {}, family),
      portrait(families.indexOf(family), roles.indexOf(role)),
      el("span", {}, role),
      caption && el("small", {}, caption),
    );
    return tinted(card, family);
  }

  /** @param {string[]} hand @returns {[family: string, held: Card[]][]} */
  function grouped(hand) {
    return families.flatMap((family) => {
      const held = members(family).filter(({ name }) => hand.includes(name));
      return held.length ? [[family, held]] : [];
    });
  }

  /** A family's cards, under its name. @param {string} family @param {Card[]} held */
  function group(family, held) {
    const ariaLabel = held.map(({ spoken }) => spoken).join(", ");
    const node = el("span", { className: "family", role: "img", ariaLabel }, el("b", {}, family));
    node.append(el("span", {}, ...held.map(face)));
    node.dataset.cards = `${held.length}`;
    return tinted(node, family);
  }

  /** @param {State} state @param {Chooser} chooser */
  function offer({ moves, seats, viewer }, { chosen, choose, play }) {
    const family = chosen.card ? cardOf(chosen.card).family : chosen.family;
    /** @param {string | undefined} name */
    const wantedOf = (name) =>
      members(name).filter((card) => moves.some((move) => move.card === card.name));
    const hand = grouped(seats[viewer ?? 0].hand ?? []).map(([name, held]) =>
      button(classes("pick", name === family), () => choose({ family: name }), group(name, held)),
    );
    if (!family) return { prompt: "Your turn! Pick one of your families.", hand, choices: [] };

    const wanted = wantedOf(family);
    const asked = chosen.card ?? (wanted.length === 1 ? wanted[0].name : null);
    /** A second tap puts a card back. @param {Card} card */
    function want(card) {
      const picked = card.name === asked;
      return button(
        classes("pick", picked),
        () => choose(picked ? { family } : { card: card.name }),
        face(card),
      );
    }
    const choices = [el("div", { id: "wanted" }, ...wanted.map(want))];
    if (!asked) return { prompt: "Which card do you want?", hand, choices };

    /** @param {Move} move */
    function ask(move) {
      const { name, partner } = seats[move.target ?? 0];
      return button(
        classes(partner ? "primary partner" : "primary", move.target === chosen.target),
        () => play(move),
        avatar(name),
        el("span", {}, el("span", { className: "verb" }, "Ask "), name),
      );
    }
    choices.push(
      el("div", { id: "targets" }, ...moves.filter(({ card }) => card === asked).map(ask)),
    );
    return { prompt: `Who might have ${cardOf(asked).spoken}?`, hand, choices };
  }

  /** @param {Seat} seat @param {string[]} names @param {number} count */
  function take(seat, names, count) {
    seat.size -= count;
    seat.hand &&= seat.hand.filter((name) => !names.includes(name));
  }

  /** @param {Seat} seat @param {string | undefined} name */
  function give(seat, name) {
    seat.size += 1;
    if (name) seat.hand?.push(name);
  }

  return {
    offer,
    hand: (hand) => grouped(hand).map(([family, held]) => group(family, held)),

    openHand: (hand) =>
      grouped(hand).map(([family, held]) => {
        const words = held.map(({ role }) => role).join(", ");
        return tinted(el("span", { className: "chip" }, el("b", {}, family), ` ${words}`), family);
      }),

    winnings({ score }) {
      const ariaLabel = counted(score, "family", "families");
      return [el("span", { className: "stars", role: "img", ariaLabel }, `★${score}`)];
    },

    spread({ pile, seats }) {
      const laid = seats.flatMap(({ name, families: faceUp }) =>
        (faceUp ?? []).map((family) => {
          const label = { className: "chip", role: "img", ariaLabel: `${family}, laid by ${name}` };
          return tinted(el("span", label, avatar(name), family), family);
        }),
      );
      if (pile === null) return laid;
      const words = pile ? `${counted(pile, "card")} in the pile` : "The pile is empty";
      return [el("div", { id: "pile" }, pile > 0 && back(), words), ...laid];
    },

    shown({ type, card, family }) {
      if (family) return [group(family, members(family))];
      return type === "ask" ? [face(cardOf(card))] : [];
    },

    flight({ type, seat, target, card, family, given }) {
      const to = seatNode(seat);
      if (family) return { card: group(family, members(family)), from: byId("shown"), to };
      const flying = card ? face(cardOf(card)) : back();
      if (type === "draw") return { card: flying, from: byId("pile"), to };
      return given ? { card: flying, from: seatNode(target), to } : null;
    },

    moveCards(scene, { type, seat, target, card, family, given }) {
      const place = scene.seats[seat];
      if (family) {
        take(
          place,
          members(family).map(({ name }) => name),
          roles.length,
        );
        place.score += 1;
        place.families?.push(family);
      } else if (type === "draw") {
        scene.pile &&= scene.pile - 1;
        give(place, card);
      } else if (given) {
        take(scene.seats[target ?? 0], [card ?? ""], 1);
        give(place, card);
      }
    },
  };
}

// The person's turn: a card to play, or a family, a card and a player to ask.

import { drawBoard, seatNode } from "./board.js";
import { byId, el } from "./dom.js";

/** Offer the legal moves. `chosen` may name a family, a card or a whole move to show as picked. */
export function offerMoves(state, deck, play, chosen = {}) {
  const again = (choice) => () => offerMoves(state, deck, play, choice);
  const legal = new Set(state.moves.map((move) => move.card));
  const family = chosen.card ? deck.familyOf(chosen.card) : chosen.family;
  const mark = (node, picked) => (node.classList.toggle("picked", picked), node);
  const choices = [];
  let prompt = "Your turn. Play a card.";

  if (deck.sevens) {
    drawBoard(state, deck, (card) => legal.has(card)
      ? mark(deck.face(card, () => play({ type: "play", card })), card === chosen.card)
      : Object.assign(deck.face(card), { ariaDisabled: "true" }));
  } else {
    drawBoard(state, deck, (card) => mark(deck.face(card, again({ family: deck.familyOf(card) })), deck.familyOf(card) === family));
    prompt = "Your turn. Choose a family from your hand.";
    if (family !== undefined) {
      const wanted = [...legal].filter((card) => deck.familyOf(card) === family);
      choices.push(el("div", { id: "wanted" }, ...wanted.map((card) => mark(deck.face(card, again({ card })), card === chosen.card))));
      prompt = "Which card do you want?";
    }
    if (chosen.card) {
      const asks = state.moves.filter((move) => move.card === chosen.card);
      const ask = (move) => el("button", { className: "primary", onclick: () => play(move) }, `Ask ${state.seats[move.target].name}`);
      choices.push(el("div", { id: "targets" }, ...asks.map((move) => mark(ask(move), move.target === chosen.target))));
      for (const move of asks) {
        seatNode(move.target).onclick = () => play(move);
        seatNode(move.target).classList.add("askable");
      }
      prompt = `Who has ${chosen.card}?`;
    }
  }
  byId("prompt").textContent = prompt;
  byId("choices").replaceChildren(...choices);
  const next = choices.at(-1) ?? byId("own-seat");
  if (!document.activeElement.closest("dialog, select")) {
    (next.querySelector("button.picked") ?? next.querySelector("button")).focus({ preventScroll: !choices.length });
  }
}

export function moveFocusWithArrows(event) {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
  const buttons = [...byId("me").querySelectorAll("button")];
  if (!step || !buttons.length) return;
  event.preventDefault();
  buttons.at((buttons.indexOf(document.activeElement) + step) % buttons.length).focus();
}

// Drawing the table from the state that the server sends.

import { byId, el } from "./dom.js";

export const seatNode = (seat) => document.querySelector(`.seat[data-seat="${seat}"]`);

function laidFamilies(deck, place) {
  if (deck.sevens) return null;
  const chips = place.families?.map((name) => deck.tint(el("span", { className: "chip" }, name), deck.families.indexOf(name)));
  return el("div", { className: "laid" }, ...(chips ?? Array.from({ length: place.score }, () => el("span", { className: "chip down" }))));
}

function seatOf(state, deck, seat, faceOf) {
  const place = state.seats[seat], team = state.rules.teams && `team ${seat % 2 ? "B" : "A"}`;
  const score = deck.sevens ? state.rules.hands && `score ${place.score}` : `${place.score} ${place.score === 1 ? "family" : "families"}`;
  const facts = [place.policy, team, `${place.size} ${place.size === 1 ? "card" : "cards"}`, score].filter(Boolean).join(" · ");
  const cards = place.hand?.map(faceOf) ?? Array.from({ length: place.size }, () => deck.back());
  const node = el("div", { className: "seat" },
    el("h3", {}, place.name, " ", el("small", {}, facts)),
    el("div", { className: place.hand ? "hand" : "fan" }, ...cards),
    laidFamilies(deck, place));
  node.classList.toggle("moving", state.mover === seat || state.winners.includes(seat));
  node.dataset.seat = seat;
  return node;
}

function middleOf(state, deck) {
  if (deck.sevens) {
    const slot = (name) => state.rows.includes(name) ? deck.face(name) : el("div", { className: "slot" }, deck.spoken(name));
    return el("div", { id: "rows" }, ...[...deck.places.keys()].map(slot));
  }
  if (state.pile === null) return "";
  return el("div", { id: "pile" }, state.pile ? deck.back() : el("div", { className: "card gone" }), `${state.pile} in the pile`);
}

/** `faceOf` draws the viewer's own cards, which may be buttons. */
export function drawBoard(state, deck, faceOf = (name) => deck.face(name)) {
  const others = state.seats.map((_, seat) => seat).filter((seat) => seat !== state.viewer);
  byId("seats").replaceChildren(...others.map((seat) => seatOf(state, deck, seat, (name) => deck.face(name))));
  byId("seats").classList.toggle("open", state.viewer === null);
  byId("middle").replaceChildren(middleOf(state, deck));
  byId("own-seat").replaceChildren(state.viewer === null ? "" : seatOf(state, deck, state.viewer, faceOf));
}

export function drawHeatMap(state, deck, holders) {
  const mine = new Set(state.seats[state.viewer].hand), held = new Set([...mine].map((name) => deck.familyOf(name)));
  const others = state.seats.map((_, seat) => seat).filter((seat) => seat !== state.viewer);
  const cards = Object.keys(holders).filter((name) => !mine.has(name));
  cards.sort((a, b) => held.has(deck.familyOf(b)) - held.has(deck.familyOf(a)));
  const cell = (chance) => {
    const node = el("td", { className: chance > 0.6 ? "hot" : "" }, chance ? `${Math.round(100 * chance)}` : "·");
    node.style.setProperty("--heat", chance);
    return node;
  };
  const header = el("tr", {}, el("th", {}, "%"), ...others.map((seat) => el("th", {}, state.seats[seat].name)));
  const rows = cards.map((name) => el("tr", {}, el("th", {}, deck.spoken(name)), ...others.map((seat) => cell(holders[name][seat]))));
  byId("heat-map").replaceChildren(el("h2", {}, "Who probably holds what"),
    el("div", { tabIndex: 0 }, el("table", {}, el("thead", {}, header), el("tbody", {}, ...rows))));
}

// Acting out events: speech, and cards that cross the table.

import { seatNode } from "./board.js";
import { byId, el } from "./dom.js";

const pause = (ms) => ms && new Promise((resolve) => setTimeout(resolve, ms));

export function writeDown(state, seat, words) {
  const talk = byId("talk");
  talk.append(el("li", {}, el("b", {}, state.seats[seat].name), " ", words));
  if (talk.children.length > 200) talk.firstChild.remove();
  talk.scrollTop = talk.scrollHeight;
}

async function fly(card, from, to, ms) {
  if (!ms || !from || !to || matchMedia("(prefers-reduced-motion)").matches) return pause(ms);
  const centre = (node) => {
    const box = node.getBoundingClientRect();
    return `translate(${box.x + box.width / 2}px, ${box.y + box.height / 2}px) translate(-50%, -50%)`;
  };
  card.classList.add("flying");
  document.body.append(card);
  await card.animate({ transform: [centre(from) + " rotate(-8deg)", centre(to)] }, { duration: ms, easing: "ease-in-out" }).finished;
  card.remove();
}

function carry(deck, event, ms) {
  const seat = seatNode(event.seat), card = event.card ? deck.face(event.card) : deck.back();
  if (event.type === "ask" && event.given) return fly(card, seatNode(event.target), seat, ms);
  if (event.type === "draw") return fly(card, byId("pile"), seat, ms);
  if (event.type === "play") return fly(card, seat, byId("rows").children[[...deck.places.keys()].indexOf(event.card)], ms);
  if (event.type !== "family") return pause(ms / 2);
  const family = deck.families.indexOf(event.family);
  const cards = deck.roles.map((_, role) => deck.face(deck.name(family, role)));
  return fly(el("div", { className: "book" }, ...cards), byId("middle"), seat, 2 * ms);
}

/** Tell one event, at the pace chosen now. */
export async function tell(state, deck, event) {
  const pace = Number(byId("pace").value), bubbles = [];
  for (const [seat, words] of event.talk) {
    writeDown(state, seat, words);
    bubbles.push(el("div", { className: "bubble" }, words));
    seatNode(seat).append(bubbles.at(-1));
    await pause(pace * (event.type === "ask" && seat === event.seat ? 1.2 : 0.3));
  }
  await carry(deck, event, pace * 0.6);
  for (const bubble of bubbles) bubble.remove();
}

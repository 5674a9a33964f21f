// Drawing the table: the seats, what lies between them, and what is being said and shown there.

/** @import { About, Flight, GameEvent, Result, RuleSet, Scene } from "./types.d.ts" */
import { byId, el, setText } from "./dom.js";
import { catchFocus } from "./keyboard.js";
import { avatar, drawSeat } from "./seats.js";

const LINES_ON_STAGE = 3;

export class Board {
  /** The move whose events are on the stage, the area in the middle that shows the latest move. */
  #turn = -1;

  /** @param {About} about @param {RuleSet} ruleSet */
  constructor(about, ruleSet) {
    this.about = about;
    this.ruleSet = ruleSet;
  }

  /** @param {Scene} scene */
  draw(scene) {
    const { ruleSet } = this;
    const { viewer } = scene;
    const others = [...scene.seats.keys()].filter((seat) => seat !== viewer);
    this.drawHeading(scene.hand_number);
    setText("summary", scene.summary);
    byId("felt").classList.toggle("open", viewer === null);
    byId("seats").replaceChildren(...others.map((seat) => drawSeat(scene, seat, ruleSet)));
    byId("spread").replaceChildren(...ruleSet.spread(scene));
    byId("own").hidden = viewer === null;
    byId("own-seat").replaceChildren(viewer === null ? "" : drawSeat(scene, viewer, ruleSet));
    byId("hand").replaceChildren(...ruleSet.hand(scene.seats[viewer ?? -1]?.hand ?? []));
    catchFocus();
  }

  /** @param {number} hand */
  drawHeading(hand) {
    const { title, hands } = this.about;
    const number = hands ? `hand ${hand} of ${hands}` : hand > 1 && `hand ${hand}`;
    byId("heading").textContent = number ? `${title}: ${number}` : title;
  }

  /** @param {string} text @param {...HTMLElement} choices */
  prompt(text, ...choices) {
    setText("prompt-text", text);
    byId("why").textContent = "";
    byId("choices").replaceChildren(...choices);
    catchFocus();
  }

  /** Shows an event's cards in the middle, and removes the speech bubbles of earlier moves. @param {GameEvent} event */
  show(event) {
    if (event.turn !== this.#turn) this.clearStage();
    this.#turn = event.turn;
    const cards = this.ruleSet.shown(event);
    if (cards.length) byId("shown").replaceChildren(...cards);
  }

  /** @param {string} name @param {string} words */
  say(name, words) {
    const speech = byId("speech");
    speech.append(el("p", {}, avatar(name), el("span", {}, el("b", {}, `${name}: `), words)));
    if (speech.children.length > LINES_ON_STAGE) speech.firstChild?.remove();
  }

  /** Puts the last move on the stage, all at once. @param {Scene} scene @param {GameEvent[]} events */
  showLast(scene, events) {
    this.clearStage();
    for (const event of events.filter(({ turn }) => turn === events.at(-1)?.turn)) {
      this.show(event);
      for (const [seat, words] of event.talk) this.say(scene.seats[seat].name, words);
    }
  }

  clearStage() {
    byId("shown").replaceChildren();
    byId("speech").replaceChildren();
  }
}

/** @param {Flight | null} flight @param {number} ms */
export async function fly(flight, ms) {
  if (!ms || !flight?.from || !flight.to || matchMedia("(prefers-reduced-motion)").matches) return;
  const transform = [flight.from, flight.to].map((node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return `translate(${x + width / 2}px, ${y + height / 2}px) translate(-50%, -50%)`;
  });
  const carrier = el("div", { className: "flying" }, flight.card);
  byId("air").append(carrier);
  await carrier.animate({ transform }, { duration: ms, easing: "ease-in-out" }).finished;
  carrier.remove();
}

/**
 * How a hand or a game ended.
 * @param {Result} result
 * @param {Scene} scene
 * @param {...HTMLElement} actions
 */
export function drawResult({ why, standings }, scene, ...actions) {
  const rows = standings.map(({ place, name, seats, score }) =>
    el(
      "li",
      { className: place === 1 ? "first" : "", value: place },
      el("span", { className: "place" }, `${place}`),
      el("span", { className: "faces" }, ...seats.map((seat) => avatar(scene.seats[seat].name))),
      el("b", {}, name),
      el("span", {}, score),
    ),
  );
  return el(
    "div",
    { id: "result" },
    el("p", {}, why),
    el("ol", { ariaLabel: "Standings" }, ...rows),
    el("div", { className: "actions" }, ...actions),
  );
}

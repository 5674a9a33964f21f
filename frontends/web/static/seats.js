// The players around the table.

/** @import { RuleSet, Scene } from "./types.d.ts" */
import { counted, el, svg } from "./dom.js";

/** @param {string} name */
export function avatar(name) {
  const face = svg("use", { href: `#face-${name.toLowerCase()}` });
  return svg("svg", { class: "avatar", viewBox: "0 0 40 40", "aria-hidden": "true" }, face);
}

/** @param {number | undefined} seat */
export const seatNode = (seat) => document.querySelector(`.seat[data-seat="${seat}"]`);

/**
 * @param {Scene} scene
 * @param {number} seat
 * @param {RuleSet} ruleSet
 */
export function drawSeat(scene, seat, ruleSet) {
  const place = scene.seats[seat];
  const openHand = seat !== scene.viewer && place.hand;
  const node = el(
    "div",
    { className: "seat" },
    avatar(place.name),
    el(
      "div",
      { className: "facts" },
      el("b", {}, place.name),
      place.level && el("span", { className: "level" }, place.level),
      el("span", { className: "size" }, counted(place.size, "card"), ...ruleSet.winnings(place)),
      place.note && el("span", { className: "note" }, place.note),
    ),
    openHand && el("div", { className: "open-hand" }, ...ruleSet.openHand(openHand)),
  );
  node.classList.toggle("moving", seat === scene.mover);
  node.classList.toggle("partner", place.partner);
  node.dataset.seat = `${seat}`;
  return node;
}

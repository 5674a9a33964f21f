// How a hand or a game ended.

/** @import { Result, Scene } from "./types.js" */
import { el } from "./dom.js";
import { avatar } from "./seats.js";

/**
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

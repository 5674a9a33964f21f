// Stepping through a finished game, with every hand open.

/** @import { Board } from "./board.js" */
/** @import { GameEvent, Scene } from "./types.d.ts" */
import { insist } from "./api.js";
import { byId, fieldById } from "./dom.js";

/**
 * Resolves when the player has seen enough.
 * @param {Board} board
 * @param {string} path
 * @param {number} turns
 * @param {AbortSignal} signal
 */
export async function review(board, path, turns, signal) {
  const slider = Object.assign(fieldById("review-turn"), { max: `${turns}`, value: "0" });
  let reviewing = true;

  async function show() {
    const turn = slider.valueAsNumber;
    /** @type {Scene & {events: GameEvent[]}} */
    const scene = await insist(`${path}/review/${turn}`, undefined, signal);
    if (!reviewing || turn !== slider.valueAsNumber) return;
    board.draw(scene);
    board.showLast(scene, scene.events);
    board.prompt(turn ? `Move ${turn} of ${turns}` : "The cards as they were dealt");
  }

  await show();
  byId("review").hidden = false;
  byId("speech").ariaLive = "polite";
  byId("review-next").focus();
  await new Promise((resolve, reject) => {
    /** @param {number} moves */
    const step = (moves) => () => {
      slider.valueAsNumber += moves;
      show().catch(reject);
    };
    slider.oninput = step(0);
    byId("review-back").onclick = step(-1);
    byId("review-next").onclick = step(1);
    byId("review-done").onclick = (click) => click.detail > 1 || resolve(null);
  });
  reviewing = false;
  endReview();
}

export function endReview() {
  byId("review").hidden = true;
  byId("speech").ariaLive = null;
}

// The log of what the players say. It is a live region, so screen readers announce each line.

/** @import { GameEvent, Scene } from "./types.d.ts" */
import { byId, el } from "./dom.js";

/** The last automatic scroll position. Any other position was chosen by the player. */
let followedTo = -1;

/** @param {HTMLElement[]} lines */
function append(lines) {
  const talk = byId("talk");
  const atBottom = talk.scrollHeight - talk.scrollTop - talk.clientHeight < 8;
  const following = atBottom || talk.scrollTop === followedTo;
  for (const line of lines) talk.append(line);
  if (following) talk.scrollTop = talk.scrollHeight;
  followedTo = following ? talk.scrollTop : -1;
}

new ResizeObserver(() => append([])).observe(byId("talk"));

/** @type {(name: string, words: string) => HTMLElement} */
const spoken = (name, words) => el("p", {}, el("b", {}, `${name}: `), words);

/** @type {(result: {headline: string, why: string}) => HTMLElement} */
const ending = ({ headline, why }) => el("p", { className: "ending" }, `${headline} ${why}`);

/** @param {string} name @param {string} words */
export const writeLine = (name, words) => append([spoken(name, words)]);

/** @param {{headline: string, why: string}} result */
export const writeResult = (result) => append([ending(result)]);

/** @param {Scene} scene @param {GameEvent[]} events */
export function writeEvents(scene, events) {
  append(
    events.flatMap(({ result, talk }) => [
      ...(result ? [ending(result)] : []),
      ...talk.map(([seat, words]) => spoken(scene.seats[seat].name, words)),
    ]),
  );
}

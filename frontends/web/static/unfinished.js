// This browser's unfinished games. It stores their ids, and the server describes each one.

/** @import { Summary } from "./types.d.ts" */
import { Refusal, insist, tablePath } from "./api.js";
import { button, el, loadSetting, saveSetting } from "./dom.js";

/** The server has no such game, or its stored copy is damaged. */
const GONE = [404, 410];

/** Newest first. Earlier releases stored a single id. @returns {string[]} */
const storedIds = () => [loadSetting("unfinished") ?? []].flat();

/** @param {string} id */
const without = (id) => storedIds().filter((other) => other !== id);

/** @param {string} id */
export const remember = (id) => saveSetting("unfinished", [id, ...without(id)]);

/** @param {string} id */
export const forget = (id) => saveSetting("unfinished", without(id));

/** Resolves to null if the game has ended. @param {string} id @param {AbortSignal} signal */
async function summaryOf(id, signal) {
  try {
    /** @type {Summary} */
    const summary = await insist(`${tablePath(id)}/summary`, undefined, signal);
    return summary.over ? null : summary;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // Other refusals may be temporary. For example, the server may lack the opponent's policy.
    const waiting = { title: "A game that cannot go on now", details: [error.message] };
    return GONE.includes(error.status) ? null : waiting;
  }
}

/** A list item for each game. @param {AbortSignal} signal @param {() => void} onRemoved */
export async function unfinishedGames(signal, onRemoved) {
  const items = storedIds().map(async (id) => {
    const summary = await summaryOf(id, signal);
    if (!summary) return forget(id);
    const name = [el("b", {}, summary.title), el("small", {}, summary.details.join(" · "))];
    const remove = button("", () => (forget(id), onRemoved()), "Remove");
    remove.ariaLabel = `Remove ${summary.title}, ${summary.details.join(", ")}`;
    return el(
      "li",
      {},
      button("primary", () => (location.hash = id), ...name),
      remove,
    );
  });
  return (await Promise.all(items)).filter((item) => item !== undefined);
}

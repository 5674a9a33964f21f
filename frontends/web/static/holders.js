// "Who holds what": the chance that each card is in each other hand, or in the pile.

/** @import { About, Scene } from "./types.d.ts" */
import { byId, el } from "./dom.js";

export const holdersAreShown = () => !byId("holders").hidden;

/** @param {boolean} shown */
export function showHolders(shown) {
  byId("holders").hidden = !shown;
  byId("show-holders").ariaExpanded = `${shown}`;
}

/** @param {number} chance */
function cell(chance) {
  const percent = Math.round(100 * chance);
  const shade = percent === 100 ? "sure" : percent >= 50 ? "likely" : "maybe";
  return percent > 0 ? el("td", { className: shade }, `${percent}`) : el("td", {}, "0");
}

/**
 * @param {About} about
 * @param {Scene} scene
 * @param {Record<string, number[]>} holders
 */
export function drawHolders(about, scene, holders) {
  const mine = scene.seats[scene.viewer ?? 0].hand ?? [];
  const others = [...scene.seats.keys()].filter((seat) => seat !== scene.viewer);
  const names = [...others.map((seat) => scene.seats[seat].name), ...(scene.pile ? ["Pile"] : [])];
  const hidden = about.cards.filter(({ name }) => name in holders && !mine.includes(name));
  const collected = new Set(
    about.cards.filter(({ name }) => mine.includes(name)).map(({ family }) => family),
  );
  hidden.sort((a, b) => Number(collected.has(b.family)) - Number(collected.has(a.family)));
  const rows = hidden.map(({ name, spoken }) => {
    const chances = others.map((seat) => holders[name][seat]);
    if (scene.pile) chances.push(chances.reduce((rest, chance) => rest - chance, 1));
    return el("tr", {}, el("th", { scope: "row" }, spoken), ...chances.map(cell));
  });
  const header = ["Card", ...names].map((name) => el("th", { scope: "col" }, el("span", {}, name)));
  byId("chances").replaceChildren(
    el(
      "table",
      { className: names.length > 4 ? "crowded" : "" },
      el("thead", {}, el("tr", {}, ...header)),
      el("tbody", {}, ...rows),
    ),
  );
}

// "Who holds what": the chance that each card is in each other hand, or in the pile.

/** @import { About, Scene, State } from "./types.d.ts" */
import { reasonOf, request, retryLater } from "./api.js";
import { byId, el } from "./dom.js";

export const holdersAreShown = () => !byId("holders").hidden;

/** @param {boolean} shown */
export function showHolders(shown) {
  byId("holders").hidden = !shown;
  byId("show-holders").ariaExpanded = `${shown}`;
}

/** On a narrow screen the messages are below the playing area, so scroll up to the next move. */
export const returnToTable = () => scrollTo(0, 0);

let updates = 0;

/**
 * Updates the panel to the probabilities at `state`, if the panel is open.
 * @param {string} path
 * @param {About} about
 * @param {State} state
 */
export async function updateHolders(path, about, state) {
  const mine = ++updates;
  if (!holdersAreShown()) return;
  byId("chances").ariaBusy = "true";
  const drawn = await request(`${path}/holders?turn=${state.turn}`).then(
    ({ holders }) => chancesTable(about, state, holders),
    (error) => {
      retryLater(error, () => mine === updates && updateHolders(path, about, state));
      return el("p", { role: "alert" }, `Could not load the probabilities: ${reasonOf(error)}.`);
    },
  );
  if (mine !== updates) return;
  byId("chances").replaceChildren(drawn);
  byId("chances").ariaBusy = null;
}

/** @param {number} percent */
function cell(percent) {
  const shade = percent === 100 ? "sure" : percent >= 50 ? "likely" : "maybe";
  return el("td", { className: percent ? shade : "" }, `${percent}`);
}

/**
 * @param {About} about
 * @param {Scene} scene
 * @param {Record<string, number[]>} holders Percent for each seat, then for the pile.
 */
function chancesTable(about, scene, holders) {
  const mine = scene.seats[scene.viewer ?? 0].hand ?? [];
  const others = [...scene.seats.keys()].filter((seat) => seat !== scene.viewer);
  const names = [...others.map((seat) => scene.seats[seat].name), ...(scene.pile ? ["Pile"] : [])];
  const hidden = about.cards.filter(({ name }) => name in holders && !mine.includes(name));
  const collected = new Set(
    about.cards.filter(({ name }) => mine.includes(name)).map(({ family }) => family),
  );
  hidden.sort((a, b) => Number(collected.has(b.family)) - Number(collected.has(a.family)));
  const rows = hidden.map(({ name, spoken }) => {
    const chances = holders[name].filter((_, seat) => seat !== scene.viewer).slice(0, names.length);
    return el("tr", {}, el("th", { scope: "row" }, spoken), ...chances.map(cell));
  });
  const header = ["Card", ...names].map((name) => el("th", { scope: "col" }, el("span", {}, name)));
  return el(
    "table",
    { className: names.length > 4 ? "crowded" : "" },
    el("thead", {}, el("tr", {}, ...header)),
    el("tbody", {}, ...rows),
  );
}

// The page shows the game that its URL names, so a reload, a link and Back all work.

/** @import { About, GameListing, RuleSet, State } from "./types.d.ts" */
import { Refusal, insist, tablePath } from "./api.js";
import { byId, dialogById, el } from "./dom.js";
import { keepFitted } from "./fit.js";
import { holdersAreShown, showHolders, updateHolders } from "./holders.js";
import { prepareKeyboard } from "./keyboard.js";
import { offerPause, preparePace } from "./pace.js";
import { endReview } from "./review.js";
import { prepareSetup } from "./setup.js";
import { Table, showHintBusy } from "./table.js";
import { forget, remember, unfinishedGames } from "./unfinished.js";

const NO_SUCH_TABLE = 404;

/** @type {Record<string, GameListing>} */
const games = await insist("table-api/games");
/** @type {Record<string, (about: About) => RuleSet>} Loaded now, as a browser never retries an import. */
const ruleSets = {};
for (const { rule_set: name } of Object.values(games)) {
  ruleSets[name] = (await import(`./games/${name}.js`)).default;
}

const openSetup = prepareSetup(games, (id) => (location.hash = id));
let visit = new AbortController();

function clearTable() {
  visit.abort();
  visit = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  for (const id of ["talk", "chances", "choices", "notice", "prompt-text", "why"])
    byId(id).replaceChildren();
  byId("hint").ariaDisabled = "true";
  showHintBusy(false);
  byId("table").hidden = true;
  byId("lobby").hidden = true;
  showHolders(false);
  offerPause(false);
  endReview();
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<number | null>} The number of games, or null if the user has left the list.
 */
async function listGames(signal) {
  const items = await unfinishedGames(signal, () => listGames(signal)).catch((error) => {
    if (!signal.aborted) throw error;
  });
  if (!items || signal.aborted) return null;
  byId("unfinished").replaceChildren(...items);
  byId("go-on").hidden = !items.length;
  byId("lobby-new").className = items.length ? "" : "primary";
  byId("lobby").hidden = false;
  (items[0]?.querySelector("button") ?? byId("lobby-new")).focus();
  return items.length;
}

/** @param {string} words @param {AbortSignal} signal */
function showLobby(words, signal) {
  byId("lobby-words").textContent = words;
  showRules(Object.values(games).map(({ title, aim }) => `${title}: ${aim}`));
  document.title = "Parlour";
  const onStorage = (/** @type {StorageEvent} */ { key }) =>
    key === "unfinished" && listGames(signal);
  addEventListener("storage", onStorage, { signal }); // Another tab has dealt or finished a game.
  return listGames(signal);
}

/** @param {string[]} paragraphs */
function showRules(paragraphs) {
  byId("rules-text").replaceChildren(...paragraphs.map((words) => el("p", {}, words)));
}

/** @param {string} id @param {AbortSignal} signal */
async function sitDown(id, signal) {
  const path = tablePath(id);
  /** @type {About} */
  const about = await insist(`${path}/about`, undefined, signal);
  /** @type {State} */
  const state = await insist(path, undefined, signal);
  const table = new Table(path, about, ruleSets[about.rule_set](about), state, signal);
  document.title = `${about.title} - Parlour`;
  const houseRules = (byId("rules-in-force").textContent = about.house_rules.join(" · "));
  showRules([...(houseRules ? [`House rules: ${houseRules}.`] : []), ...about.how_to_play]);
  byId("hint").onclick = () => table.hint().catch((error) => giveUp(error, signal));
  byId("show-holders").onclick = () => {
    showHolders(!holdersAreShown());
    updateHolders(path, about, table.state);
  };
  byId("table").hidden = false;
  if (!state.result) remember(id);
  const result = await table.play();
  forget(id);
  await table.finish(result);
}

/** @param {unknown} error @param {AbortSignal} signal */
function giveUp(error, signal) {
  if (signal.aborted) return;
  if (!(error instanceof Refusal)) throw error;
  clearTable();
  showLobby(
    error.status === NO_SUCH_TABLE
      ? "There is no game at this address any more."
      : `This game cannot go on: ${error.message}.`,
    visit.signal,
  );
}

function followAddress() {
  clearTable();
  const { signal } = visit;
  const id = location.hash.slice(1);
  if (id) {
    sitDown(id, signal).catch((error) => giveUp(error, signal));
  } else {
    const welcome = "Card games to play with Fox, Hare, Wren and their friends.";
    showLobby(welcome, signal).then((listed) => listed === 0 && openSetup());
  }
}

byId("new").onclick = byId("lobby-new").onclick = openSetup;
byId("show-rules").onclick = () => dialogById("rules").showModal();
preparePace();
prepareKeyboard();
keepFitted();
byId("controls").hidden = false; // They were hidden until their handlers were set.
addEventListener("hashchange", followAddress);
followAddress();

// The page shows the table that its address names, so a reload, a link and Back all work.

/** @import { About, GameListing, RuleSet, State } from "./types.d.ts" */
import { Refusal, insist } from "./api.js";
import { byId, dialogById, el, loadSetting, saveSetting } from "./dom.js";
import { keepFitted } from "./fit.js";
import { holdersAreShown, showHolders, updateHolders } from "./holders.js";
import { prepareKeyboard } from "./keyboard.js";
import { preparePace, setPaused } from "./pace.js";
import { endReview } from "./review.js";
import { prepareSetup } from "./setup.js";
import { Table } from "./table.js";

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
  byId("table").hidden = true;
  byId("lobby").hidden = true;
  showHolders(false);
  setPaused(false);
  endReview();
}

/** @param {string} words */
function showLobby(words) {
  byId("lobby-words").textContent = words;
  byId("lobby").hidden = false;
  const unfinished = loadSetting("unfinished");
  byId("go-on").hidden = !unfinished;
  byId("go-on").onclick = () => (location.hash = unfinished);
  byId("lobby-new").className = unfinished ? "" : "primary";
  byId(unfinished ? "go-on" : "lobby-new").focus();
  showRules(Object.values(games).map(({ title, aim }) => `${title}: ${aim}`));
  document.title = "Parlour";
}

/** @param {string[]} paragraphs */
function showRules(paragraphs) {
  byId("rules-text").replaceChildren(...paragraphs.map((words) => el("p", {}, words)));
}

/** @param {string} id @param {AbortSignal} signal */
async function sitDown(id, signal) {
  const path = `table-api/tables/${encodeURIComponent(id)}`;
  /** @type {About} */
  const about = await insist(`${path}/about`, undefined, signal);
  /** @type {State} */
  const state = await insist(path, undefined, signal);
  const table = new Table(path, about, ruleSets[about.rule_set](about), state, signal);
  document.title = `${about.title} - Parlour`;
  showRules(about.how_to_play);
  byId("hint").onclick = () => table.hint().catch((error) => giveUp(error, signal));
  byId("show-holders").onclick = async () => {
    showHolders(!holdersAreShown());
    await updateHolders(path, about, table.state);
    byId("holders").scrollIntoView({ block: "nearest" });
  };
  byId("table").hidden = false;
  if (!state.result) saveSetting("unfinished", id);
  const result = await table.play();
  forget();
  await table.finish(result);
}

/** The table at this address is no longer one to go on with. */
function forget() {
  if (loadSetting("unfinished") === location.hash.slice(1)) saveSetting("unfinished", null);
}

/** @param {unknown} error @param {AbortSignal} signal */
function giveUp(error, signal) {
  if (signal.aborted) return;
  if (!(error instanceof Refusal)) throw error;
  clearTable();
  forget();
  showLobby(
    error.status === NO_SUCH_TABLE
      ? "There is no game at this address any more."
      : `This game cannot go on: ${error.message}.`,
  );
}

function followAddress() {
  clearTable();
  const { signal } = visit;
  const id = location.hash.slice(1);
  if (id) {
    sitDown(id, signal).catch((error) => giveUp(error, signal));
  } else {
    showLobby("Card games to play with Fox, Hare, Wren and their friends.");
    if (byId("go-on").hidden) openSetup();
  }
}

byId("new").onclick = byId("lobby-new").onclick = openSetup;
byId("show-rules").onclick = () => dialogById("rules").showModal();
preparePace();
prepareKeyboard();
keepFitted();
byId("controls").hidden = false; // Until now, a click on them would have been lost.
addEventListener("hashchange", followAddress);
followAddress();

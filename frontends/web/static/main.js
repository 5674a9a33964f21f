// The game loop. The table's id is in the address, so a reload keeps the game.

import { drawBoard, drawHeatMap } from "./board.js";
import { Deck } from "./cards.js";
import { api, byId, el } from "./dom.js";
import { VARIANTS, prepareSetup } from "./setup.js";
import { tell, writeDown } from "./telling.js";
import { moveFocusWithArrows, offerMoves } from "./turn.js";

const [games, { policies }] = await Promise.all([api("table-api/games"), api("v1/policies")]);
let table = null;

function say(text, ...choices) {
  byId("prompt").textContent = text;
  byId("choices").replaceChildren(...choices);
}

const reporting = (work) => (...values) => work(...values).catch((error) =>
  say(`Sorry: ${error.message}.`, el("button", { className: "primary", onclick: () => location.reload() }, "Reload")));

async function sitDown(id) {
  const path = `table-api/tables/${encodeURIComponent(id)}`, state = await api(path);
  history.replaceState(null, "", `#${id}`);
  table = { path, state, deck: new Deck(state.game, games[state.game], state.families) };
  byId("title").textContent = games[state.game].title;
  document.querySelector("main").hidden = false;
  byId("heat").hidden = state.viewer === null;
  byId("talk").replaceChildren();
  for (const event of state.events) for (const [seat, words] of event.talk) writeDown(state, seat, words);
  carryOn(table);
}

const carryOn = reporting(async (here, move) => {
  byId("hint").hidden = true;
  say("");
  drawBoard(here.state, here.deck);
  while (move || (!here.state.winners.length && !here.state.moves.length)) {
    const next = await api(`${here.path}/turn`, { move, seen: here.state.seen });
    move = undefined;
    for (const event of next.events) if (here === table) await tell(next, here.deck, event);
    if (here !== table) return;
    here.state = next;
    drawBoard(next, here.deck);
  }
  if (here.state.winners.length) announce(here);
  else offerMoves(here.state, here.deck, (chosen) => carryOn(here, chosen));
  byId("hint").hidden = !here.state.moves.length;
  await showHeat();
});

function announce({ state, path }) {
  const names = state.winners.map((seat) => state.seats[seat].name);
  const verb = names.length > 1 || names[0] === "You" ? "win" : "wins";
  say(`${state.stalled ? "The game has stalled. " : ""}${new Intl.ListFormat("en").format(names)} ${verb}!`, el("div", {},
    el("button", { className: "primary", onclick: byId("new").onclick }, "Play again"),
    el("a", { id: "record", href: `${path}/record`, download: "" }, "Download the record")));
}

async function showHeat() {
  const here = table, { state } = here;
  byId("heat-map").hidden = byId("heat").ariaPressed !== "true" || state.viewer === null;
  if (byId("heat-map").hidden) return;
  const { holders } = await api(`${here.path}/hint`);
  if (here === table) drawHeatMap(state, here.deck, holders);
}

byId("heat").onclick = reporting(async () => {
  byId("heat").ariaPressed = String(byId("heat").ariaPressed !== "true");
  await showHeat();
  byId("heat-map").scrollIntoView({ block: "nearest" });
});

byId("hint").onclick = reporting(async () => {
  const here = table, { state, deck } = here, { move } = await api(`${here.path}/hint`);
  if (here !== table || here.state !== state || byId("hint").hidden) return;
  offerMoves(state, deck, (chosen) => carryOn(here, chosen), move);
  const advice = deck.sevens ? `play ${deck.spoken(move.card)}` : `ask ${state.seats[move.target].name} for ${move.card}`;
  byId("prompt").textContent = `The champion would ${advice}.`;
});

byId("show-rules").onclick = () => {
  for (const article of byId("rules").querySelectorAll("article")) article.hidden = table && article.dataset.game !== table.state.game;
  byId("rules-in-force").replaceChildren(...Object.entries(table?.state.rules ?? {}).map(([name, value]) => {
    const { label = name, choices } = VARIANTS[table.state.game][name] ?? {};
    return el("li", {}, value === true ? label : `${label}: ${choices?.[value] ?? value}`);
  }));
  byId("rules").showModal();
};

byId("new").onclick = () => byId("setup").showModal();
byId("me").onkeydown = moveFocusWithArrows;
byId("pace").value = localStorage.getItem("pace") ?? byId("pace").value;
byId("pace").onchange = () => localStorage.setItem("pace", byId("pace").value);
prepareSetup(games, policies, reporting(sitDown));

if (!location.hash) byId("setup").showModal();
else await sitDown(location.hash.slice(1)).catch((error) => {
  byId("setup-error").textContent = `Sorry: ${error.message}.`;
  byId("setup").showModal();
});

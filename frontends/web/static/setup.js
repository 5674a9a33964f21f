// The form that opens a table.

import { api, byId, el } from "./dom.js";

const ASKING = {
  next_turn: { label: "After a miss, the turn goes", choices: { left: "to the left", asked: "to the player asked" } },
  hand_size: { label: "Cards dealt to each, with a pile", number: true },
  families: { label: "Your own family names, with commas", list: true },
};
export const VARIANTS = {
  happy_families: {
    fishing_penalty: { label: "A miss costs a draw" },
    teams: { label: "Two teams (six players)" },
    open_memory: { label: "Families stay face up" },
    tiebreak: { label: "A tie is", choices: { shared: "shared", replay: "played again" } },
    ...ASKING,
  },
  sept_familles: { lucky_draw: { label: "Bonne pioche: drawing the card asked for earns another turn" }, ...ASKING },
  sevens: {
    start: { label: "The first card is", choices: { "7H": "7♥", "7D": "7♦", domino: "any (Domino)" } },
    hands: { label: "Hands in the match", number: true },
  },
};

const options = (pairs) => pairs.map(([value, text]) => el("option", { value }, text));

function control(name, { choices, number, list }) {
  if (choices) return el("select", { name }, ...options(Object.entries(choices)));
  return el("input", { name, type: number ? "number" : list ? "text" : "checkbox", ...(number && { min: 1 }) });
}

function chosenRules() {
  const rules = {};
  for (const input of byId("variants").querySelectorAll("[name]")) {
    const read = { checkbox: input.checked, number: input.valueAsNumber, text: input.value && input.value.split(",") };
    const value = read[input.type] ?? input.value;
    if (value) rules[input.name] = value;
  }
  return rules;
}

export function prepareSetup(games, policies, onTable) {
  const form = byId("setup").querySelector("form"), game = () => form.elements.game.value;

  function showOpponents() {
    const players = Number(byId("players").value), before = [...byId("opponents").querySelectorAll("select")];
    const fitting = policies.filter((policy) => policy.games.includes(game()) && (policy.players?.includes(players) ?? true));
    const names = fitting.map((policy) => policy.name), bots = players - !byId("watch").value;
    byId("opponents").replaceChildren(el("legend", {}, "Bots"), ...Array.from({ length: bots }, (_, seat) => {
      const select = el("select", { ariaLabel: `Bot ${seat + 1}` }, ...options(names.map((name) => [name, name])));
      select.value = names.includes(before[seat]?.value) ? before[seat].value : "champion";
      return select;
    }));
  }

  function showGame() {
    byId("players").replaceChildren(...options(games[game()].players.map((size) => [size, size])));
    byId("players").value = 4;
    const variants = Object.entries(VARIANTS[game()]);
    byId("variants").replaceChildren(...variants.map(([name, kind]) => el("label", {}, kind.label, control(name, kind))));
    showOpponents();
  }

  byId("games").append(...Object.entries(games).map(([value, { title }], index) =>
    el("label", {}, el("input", { type: "radio", name: "game", value, checked: !index, onchange: showGame }), title)));
  byId("players").onchange = byId("watch").onchange = showOpponents;
  form.onsubmit = async (event) => {
    event.preventDefault();
    const opponents = [...byId("opponents").querySelectorAll("select")].map((select) => select.value);
    const seed = new URLSearchParams(location.search).get("seed");
    try {
      const table = { game: game(), players: Number(byId("players").value), rules: chosenRules(), opponents, seed };
      const { id } = await api("table-api/tables", table);
      byId("setup-error").textContent = "";
      byId("setup").close();
      onTable(id);
    } catch (error) {
      byId("setup-error").textContent = error.message;
    }
  };
  showGame();
}

// The form for a new game. The server lists the choices, and describes their effect.

/** @import { GameListing, GameOption, Preview } from "./types.d.ts" */
import { reasonOf, request, retryLater } from "./api.js";
import { byId, dialogById, el, fieldById, fill, loadSetting, saveSetting } from "./dom.js";

/**
 * @typedef {object} Choices
 * @property {string} game
 * @property {number} players
 * @property {boolean} watch
 * @property {string} opponent
 * @property {Record<number, string>} exceptions By seat minus one: a policy other than `opponent`.
 * @property {Record<string, Record<string, any>>} rules For each game, what was ticked or typed.
 */

const askedSeed = new URLSearchParams(location.search).get("seed")?.trim() ?? "";
const seed = /^\d+$/.test(askedSeed) && BigInt(askedSeed) < 2n ** 64n ? askedSeed : null;

/** @param {GameOption} option @param {string} name */
function control({ kind }, name) {
  if (kind === "choice") return el("select", { name });
  return el("input", { name, type: kind === "flag" ? "checkbox" : "text", autocomplete: "off" });
}

class SetupForm {
  #previews = 0;

  /** @param {Record<string, GameListing>} games */
  constructor(games) {
    const [first] = Object.keys(games);
    this.games = games;
    /** @type {Choices} */
    this.choices = {
      game: first,
      players: 4,
      watch: false,
      opponent: "",
      exceptions: {},
      rules: {},
      ...loadSetting("setup"),
    };
    if (!Object.hasOwn(games, this.choices.game)) this.choices.game = first;
    this.choices.exceptions = { ...this.choices.exceptions }; // An earlier release kept a list.
  }

  get rules() {
    return (this.choices.rules[this.choices.game] ??= {});
  }

  draw() {
    const { choices } = this;
    const radios = Object.entries(this.games).map(([value, { title, aim }]) => {
      const onchange = () => {
        choices.game = value;
        this.drawGame();
      };
      const radio = el("input", {
        type: "radio",
        name: "game",
        value,
        checked: value === choices.game,
        onchange,
      });
      return el("label", {}, radio, el("span", {}, el("b", {}, title), el("small", {}, aim)));
    });
    byId("games").replaceChildren(...radios);
    fieldById("watch").checked = choices.watch;
    this.drawGame();
  }

  drawGame() {
    const { players, options } = this.games[this.choices.game];
    fill(
      byId("players"),
      players.map((size) => [`${size}`, `${size}`]),
      this.choices.players,
    );
    const fields = Object.entries(options).map(([name, option]) => {
      const field = /** @type {HTMLInputElement} */ (control(option, name));
      const value = this.rules[name];
      if (option.kind === "flag") field.checked = Boolean(value);
      else field.value = [value ?? []].flat().join(", ");
      field.onchange = () =>
        (this.rules[name] =
          option.kind === "flag" ? field.checked : field.value.trim() || undefined);
      return el(
        "label",
        { className: option.kind },
        el("span", {}, option.label, el("small")),
        field,
      );
    });
    byId("variants").replaceChildren(...fields);
  }

  /** Shows the server's description of the choices. Returns the configuration, if it is valid. */
  async preview() {
    const mine = ++this.#previews;
    const { game, players } = this.choices;
    try {
      const preview = await request("table-api/preview", { game, players, rules: this.rules });
      if (mine !== this.#previews) return null;
      this.drawPreview(preview);
      return preview.problem ? null : { game, players, rules: preview.rules };
    } catch (error) {
      if (mine === this.#previews) this.complain(error);
      return null;
    }
  }

  /** @param {unknown} error */
  complain(error) {
    const mine = this.#previews;
    byId("setup-error").textContent = `No cards can be dealt: ${reasonOf(error)}.`;
    retryLater(error, () => mine === this.#previews && dialogById("setup").open && this.preview());
  }

  /** @param {Preview} preview */
  drawPreview(preview) {
    const { problem, how_to_play: paragraphs, options, opponents, usual_opponent, unfit } = preview;
    const { choices } = this;
    byId("setup-error").textContent = problem;
    byId("setup-rules").replaceChildren(...paragraphs.map((words) => el("p", {}, words)));
    for (const [name, { value, choices: named, idle, advice }] of Object.entries(options)) {
      const field = byId("variants").querySelector(`[name="${name}"]`);
      const shown = problem ? (this.rules[name] ?? value) : value;
      field?.toggleAttribute("disabled", idle);
      field?.parentElement?.querySelector("small")?.replaceChildren(advice);
      if (field instanceof HTMLSelectElement) fill(field, Object.entries(named), shown);
      if (field instanceof HTMLInputElement) {
        field.checked = shown === true;
        field.placeholder = [value].flat().join(", ");
      }
    }
    const stillFits = opponents.some(([policy]) => policy === choices.opponent);
    fill(byId("opponent"), opponents, stillFits ? choices.opponent : usual_opponent);
    this.drawExceptions(opponents);
    this.drawInForce(preview.house_rules);
    const seated = this.levels.map((_, index) => choices.exceptions[index - Number(choices.watch)]);
    const reasons = [...new Set([choices.opponent, ...seated])].map((policy) => unfit[policy]);
    byId("unfit").textContent = reasons.filter(Boolean).join(" ");
  }

  /** Lists the choices that are hidden in closed sections or in the address. @param {string[]} houseRules */
  drawInForce(houseRules) {
    const levels = this.levels
      .filter(({ value }) => value)
      .map(({ name, selectedOptions }) => `${name}: ${selectedOptions[0].text}`);
    const facts = [
      this.choices.watch && "You just watch",
      ...levels,
      ...houseRules,
      askedSeed &&
        (seed ? `Deal ${seed}` : "A random deal, as the seed in the address is not valid"),
    ];
    byId("in-force").textContent = facts.filter(Boolean).join(" · ");
  }

  get levels() {
    return [...byId("exceptions").querySelectorAll("select")];
  }

  /** @param {[string, string][]} opponents */
  drawExceptions(opponents) {
    const { choices } = this;
    const names = this.games[choices.game].names.slice(0, choices.players);
    const box = byId("exceptions");
    // Redrawing a focused list would lose the keyboard focus.
    if (box.contains(document.activeElement)) return;
    const fields = names.map((name, seat) => {
      const select = el("select", { name });
      select.onchange = () => (choices.exceptions[seat - 1] = select.value);
      fill(select, [["", "Like the others"], ...opponents], choices.exceptions[seat - 1]);
      return el("label", {}, el("span", {}, name), select);
    });
    box.replaceChildren(...fields.slice(choices.watch ? 0 : 1));
  }

  /** @returns {Promise<string | null>} The new table's id. */
  async deal() {
    const table = await this.preview();
    if (!table) return null;
    const opponents = this.levels.map(({ value }) => value || fieldById("opponent").value);
    try {
      const { id } = await request("table-api/tables", { ...table, opponents, seed });
      saveSetting("setup", this.choices);
      return id;
    } catch (error) {
      this.complain(error);
      return null;
    }
  }
}

/**
 * Returns the function that opens the dialog.
 * @param {Record<string, GameListing>} games
 * @param {(id: string) => void} onDealt
 */
export function prepareSetup(games, onDealt) {
  const dialog = dialogById("setup");
  const form = new SetupForm(games);

  fieldById("players").onchange = () => (form.choices.players = Number(fieldById("players").value));
  fieldById("opponent").onchange = () => (form.choices.opponent = fieldById("opponent").value);
  fieldById("watch").onchange = () => (form.choices.watch = fieldById("watch").checked);
  dialog.onchange = () => form.preview();
  byId("usual-rules").onclick = () => {
    form.choices.rules[form.choices.game] = {};
    form.drawGame();
    form.preview();
  };
  byId("cancel").onclick = () => dialog.close();
  dialog.onsubmit = async (event) => {
    event.preventDefault();
    if (byId("deal").ariaDisabled) return;
    byId("deal").ariaDisabled = "true";
    const id = await form.deal();
    byId("deal").ariaDisabled = null;
    if (id && dialog.open) onDealt(id);
  };
  return () => {
    form.draw();
    form.preview();
    dialog.showModal();
  };
}

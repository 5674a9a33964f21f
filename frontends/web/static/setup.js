// The form that opens a table. The server says what can be chosen, and what it would mean.

/** @import { GameListing, GameOption, Preview } from "./types.d.ts" */
import { Refusal, request } from "./api.js";
import { byId, dialogById, el, fieldById, loadSetting, saveSetting } from "./dom.js";

/**
 * @typedef {object} Choices
 * @property {string} game
 * @property {number} players
 * @property {boolean} watch
 * @property {string} opponent
 * @property {string[]} exceptions For each bot, a policy other than `opponent`, or "".
 * @property {Record<string, Record<string, any>>} rules For each game, the options that were set.
 */

const UNREACHABLE = "The game cannot be reached just now. Please try again in a moment.";

/** @param {HTMLElement} select @param {[string, string][]} pairs @param {unknown} chosen */
function fill(select, pairs, chosen) {
  const options = pairs.map(([value, words]) =>
    el("option", { value, selected: value === `${chosen}` }, words),
  );
  select.replaceChildren(...options);
}

/** @param {GameOption} option @param {string} name */
function control({ kind }, name) {
  if (kind === "choice") return el("select", { name });
  return el("input", { name, type: kind === "flag" ? "checkbox" : "text", autocomplete: "off" });
}

/** What was typed, or undefined to leave the option alone. @param {GameOption} option @param {HTMLInputElement} field */
function valueOf({ kind }, field) {
  const text = field.value.trim();
  if (kind === "flag") return field.checked;
  if (kind === "choice" || !text) return text || undefined;
  if (/^\d+$/.test(text)) return Number(text);
  return kind === "names"
    ? text
        .split(/[,，、]/)
        .map((name) => name.trim())
        .filter(Boolean)
    : text;
}

/** @param {unknown} error */
function complain(error) {
  byId("setup-error").textContent = error instanceof Refusal ? error.message : UNREACHABLE;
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
      exceptions: [],
      rules: {},
      ...loadSetting("setup"),
    };
    if (!Object.hasOwn(games, this.choices.game)) this.choices.game = first;
  }

  get rules() {
    return (this.choices.rules[this.choices.game] ??= {});
  }

  /** What the server needs to know of the table. */
  get table() {
    return { game: this.choices.game, players: this.choices.players, rules: this.rules };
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
      field.onchange = () => (this.rules[name] = valueOf(option, field));
      return el(
        "label",
        { className: option.kind },
        el("span", {}, option.label, el("small", {}, option.advice)),
        field,
      );
    });
    byId("variants").replaceChildren(...fields);
  }

  /** Asks what the choices mean, and shows it. Says whether they can be dealt. */
  async preview() {
    const mine = ++this.#previews;
    try {
      const preview = await request("table-api/preview", this.table);
      if (mine === this.#previews) this.drawPreview(preview);
      return !preview.problem;
    } catch (error) {
      if (mine === this.#previews) complain(error);
      return false;
    }
  }

  /** @param {Preview} preview */
  drawPreview({ problem, how_to_play: paragraphs, options, opponents, usual_opponent: usual }) {
    const { choices } = this;
    byId("setup-error").textContent = problem;
    byId("setup-rules").replaceChildren(...paragraphs.map((words) => el("p", {}, words)));
    for (const [name, { value, choices: named }] of Object.entries(options)) {
      const field = byId("variants").querySelector(`[name="${name}"]`);
      const shown = this.rules[name] ?? value;
      if (field instanceof HTMLSelectElement) fill(field, Object.entries(named), shown);
      if (field instanceof HTMLInputElement) {
        field.checked = shown === true;
        field.placeholder = `${value ?? "usual"}`;
      }
    }
    const stillFits = opponents.some(([policy]) => policy === choices.opponent);
    fill(byId("opponent"), opponents, stillFits ? choices.opponent : usual);
    this.drawExceptions(opponents);
  }

  /** @param {[string, string][]} opponents */
  drawExceptions(opponents) {
    const { choices } = this;
    const names = this.games[choices.game].names.slice(choices.watch ? 0 : 1, choices.players);
    const box = byId("exceptions");
    // Redrawing a list that has the focus would lose it.
    if (box.contains(document.activeElement)) return;
    const fields = names.map((name, bot) => {
      const select = el("select", { onchange: () => (choices.exceptions[bot] = select.value) });
      fill(select, [["", "Like the others"], ...opponents], choices.exceptions[bot]);
      return el("label", {}, el("span", {}, name), select);
    });
    box.replaceChildren(...fields);
  }

  /** @returns {Promise<string | null>} The new table's id. */
  async deal() {
    if (!(await this.preview())) return null;
    const selects = [...byId("exceptions").querySelectorAll("select")];
    const opponents = selects.map(({ value }) => value || fieldById("opponent").value);
    const seed = new URLSearchParams(location.search).get("seed");
    try {
      const { id } = await request("table-api/tables", { ...this.table, opponents, seed });
      saveSetting("setup", this.choices);
      return id;
    } catch (error) {
      complain(error);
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
  let dealing = false;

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
    if (dealing) return;
    dealing = true;
    const id = await form.deal();
    dealing = false;
    if (id && dialog.open) onDealt(id);
  };
  return () => {
    form.draw();
    form.preview();
    dialog.showModal();
  };
}

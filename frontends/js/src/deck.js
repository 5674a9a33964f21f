import { ParlourError, ensure, fold, oneOf, quote } from "./errors.js";
import { range } from "./arrays.js";

const squeezed = (/** @type {string} */ folded) => folded.replace(/[ /:|]/g, "");

/** The cards, ordered by family and then by role. In Sevens, the families are the suits. */
export class Deck {
  /** @type {Map<string, number>} */
  #indices = new Map();
  /** Maps spellings without spaces, also with the family first, to a card (null if ambiguous). */
  #loose = /** @type {Map<string, number | null>} */ (new Map());

  /**
   * @param {string[]} families @param {string[]} roles
   * @param {(family: string, role: string) => string[]} spell a card's name, then its other names
   * @param {string} advice what to add to the error for an unknown card
   */
  constructor(families, roles, spell, advice = "") {
    const spellings = families.flatMap((family) => roles.map((role) => spell(family, role)));
    this.families = families;
    this.roles = roles;
    this.advice = advice;
    this.cards = spellings.map(([name]) => name);
    ensure(new Set(this.cards.map(fold)).size === this.cards.length, "two cards are named alike");
    spellings.forEach((names, card) =>
      names.forEach((name) => this.#indices.set(fold(name), card)),
    );
    this.cards.forEach((name, card) => this.#indices.set(fold(name), card));
    for (const [spelling, card] of this.#indices) {
      const words = spelling.split(" ");
      for (const start of words.keys()) {
        const key = squeezed([...words.slice(start), ...words.slice(0, start)].join(""));
        this.#loose.set(key, this.#loose.has(key) && this.#loose.get(key) !== card ? null : card);
      }
    }
    this.cards.forEach((name, card) => this.#indices.set(name, card));
  }

  /** The index of a card, however its name is written. @param {unknown} name */
  card(name) {
    const card =
      typeof name === "string" &&
      (this.#indices.get(name) ??
        this.#indices.get(fold(name)) ??
        this.#loose.get(squeezed(fold(name))));
    if (typeof card === "number") return card;
    throw new ParlourError(
      `unknown card ${quote(name)}: a card is a name such as ${this.cards[1]}${this.advice}`,
    );
  }

  /** @param {unknown} name */
  family(name) {
    return this.families.indexOf(oneOf("family", name, this.families));
  }

  /** @param {number} card */
  familyOf(card) {
    return Math.floor(card / this.roles.length);
  }

  /** @param {number} family */
  members(family) {
    return range(this.roles.length).map((role) => family * this.roles.length + role);
  }

  /** Turns card names into a set. A repeated card is an error. @param {string[]} names @param {string} where */
  setOf(names, where) {
    const cards = names.map((name) => this.card(name));
    const twice = cards.find((card, index) => cards.indexOf(card) < index) ?? -1;
    ensure(twice < 0, `${this.cards[twice]} is in the ${where} twice`);
    return new Set(cards);
  }
}

// Errors whose message is meant for the user, and the checks of single values that raise them.

export class ParlourError extends Error {
  name = "ParlourError";
}

export class PositionError extends ParlourError {
  name = "PositionError";

  /** @param {string} message @param {number} [event] the index of the faulty event */
  constructor(message, event) {
    super(event === undefined ? message : `events[${event}]: ${message}`);
    this.event = event;
  }
}

/** @param {unknown} condition @param {string} reason @returns {asserts condition} */
export function ensure(condition, reason) {
  if (!condition) throw new ParlourError(reason);
}

/** A user's value for a message. @param {unknown} value */
export function quote(value) {
  if (typeof value === "string") return JSON.stringify(value.slice(0, 80));
  if (Object(value) !== value) return String(value);
  return Array.isArray(value) ? "a list" : `a value of type ${typeOf(value)}`;
}

/** Such as "Object" or "Map". @param {unknown} value */
const typeOf = (value) => Object.prototype.toString.call(value).slice("[object ".length, -1);

/**
 * Text without its letter case, Latin and Greek accents, invisible marks, punctuation and spare
 * spaces.
 * @param {string} text
 */
export function fold(text) {
  return text
    .slice(0, 200)
    .normalize("NFKD")
    .replace(/\p{Variation_Selector}|(?![\u{e0020}-\u{e007f}])\p{Cf}/gu, "")
    .replace(/([\p{ASCII}\p{sc=Latin}\p{sc=Greek}])\p{Mn}+/gu, "$1")
    .toUpperCase()
    .toLowerCase()
    .replaceAll("\u2019", "'")
    .replace(/[\s.,_\u2010\u2011\u2013-]+/g, " ")
    .trim();
}

/**
 * The choice that `value` spells, however it is cased or spaced.
 * @template {string} T
 * @param {string} what @param {unknown} value @param {readonly T[]} choices
 */
export function oneOf(what, value, choices) {
  const squeezed = (/** @type {string} */ text) => fold(text).replaceAll(" ", "");
  const found =
    choices.find((choice) => choice === value) ??
    choices.find((choice) => typeof value === "string" && squeezed(choice) === squeezed(value));
  if (found !== undefined) return found;
  throw new ParlourError(`unknown ${what} ${quote(value)}: choose from ${choices.join(", ")}`);
}

/** @param {string} what @param {any} value @param {number} least @param {number} most */
export function whole(what, value, least, most) {
  if (Number.isInteger(value) && value >= least && value <= most) return Number(value);
  throw new ParlourError(
    `${what} must be a whole number from ${least} to ${most}, not ${quote(value)}`,
  );
}

/** @param {string} what @param {unknown} value */
export function flag(what, value) {
  if (typeof value === "boolean") return value;
  throw new ParlourError(`${what} must be true or false, not ${quote(value)}`);
}

/** @param {string} what @param {unknown} value @param {number} least @param {number} most */
export function list(what, value, least, most) {
  if (Array.isArray(value) && value.length >= least && value.length <= most) return [...value];
  const length = least === most ? `one for each of the ${most} seats` : `${least} to ${most} items`;
  throw new ParlourError(`${what} must be a list of ${length}`);
}

/**
 * An object with its keys spelt as in `known`. As in JSON, an undefined value is left out.
 * @param {string} what @param {unknown} given @param {readonly string[]} known
 */
export function fields(what, given, known) {
  if (!given || typeOf(given) !== "Object") {
    throw new ParlourError(`${what} must be a plain object, not ${quote(given)}`);
  }
  /** @type {Record<string, any>} */
  const tidy = {};
  for (const [written, value] of Object.entries(given)) {
    if (value === undefined) continue;
    const key = known.includes(written) ? written : oneOf(`key in ${what}`, written, known);
    if (key in tidy) throw new ParlourError(`the key ${quote(key)} appears twice`);
    tidy[key] = value;
  }
  return tidy;
}

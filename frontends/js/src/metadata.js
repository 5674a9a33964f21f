// Reads a policy file's metadata, and checks which configurations the policy can play.
import { ParlourError, ensure, quote } from "./errors.js";
import { VERSION_1_RULES } from "./generated.js";
import { rulesOf } from "./rules.js";

/** @import { Rules } from "./types.d.ts" */
/**
 * @typedef {object} Metadata
 * @property {number} version
 * @property {string} game
 * @property {number[]} players
 * @property {number[][] | null} decks
 * @property {Record<string, unknown[]> | null} rules
 * @property {string} encoding
 * @property {number} encoding_version
 * @property {number} history_length
 * @property {number} canonical The version of the order of the cards, or 0 for the deck's own.
 */

const METADATA_FIELD = 14; // The field number in ONNX's ModelProto. An entry is a key and a value.
const FREE = ["families", "roles", "suits", "stall_limit"];
const MOST_SPELLINGS = 10000;
const DEFAULTS = { version: 1, decks: null, encoding_version: 1, history_length: 32, canonical: 0 };

/** onnxruntime-web does not give a model's metadata. @param {Uint8Array} bytes @returns {Metadata} */
export function readMetadata(bytes) {
  try {
    for (const [number, entry] of protobufFields(bytes)) {
      if (number !== METADATA_FIELD) continue;
      const [key, value] = protobufFields(entry).map(([, text]) => new TextDecoder().decode(text));
      if (key === "parlour") return checked({ ...DEFAULTS, ...JSON.parse(value) });
    }
  } catch (error) {
    if (error instanceof ParlourError) throw error;
  }
  throw new ParlourError("the policy is not a Parlour policy file, or is cut short");
}

/** @param {Metadata} metadata */
function checked(metadata) {
  const { version, encoding, encoding_version, history_length, canonical } = metadata;
  const known = [1, 2, 3].includes(version) && encoding_version === 1 && [0, 1].includes(canonical);
  const sound = Array.isArray(metadata.players) && history_length >= 1 && history_length <= 4096;
  ensure(known && sound, "the policy has metadata that this release cannot read");
  const playable = ["events", "hand"].includes(encoding);
  ensure(playable, `the policy reads ${quote(encoding)}, but JavaScript needs "events" or "hand"`);
  return metadata;
}

/** A message's length-delimited fields, as [field number, bytes]. @param {Uint8Array} bytes */
function protobufFields(bytes) {
  let at = 0;
  const varint = () => {
    let [value, scale] = [0, 1];
    for (; bytes[at] >= 128; scale *= 128) value += (bytes[at++] - 128) * scale;
    return value + bytes[at++] * scale;
  };
  /** @type {[number, Uint8Array][]} */
  const found = [];
  while (at < bytes.length) {
    const [tag, size] = [varint(), varint()];
    if (tag % 8 === 2) found.push([tag >> 3, bytes.subarray(at, (at += size))]);
    else if (tag % 8) break;
  }
  return found;
}

/** Why the policy cannot play under these rules, if it cannot. @param {Metadata} metadata @param {Rules} rules */
export function misfit(metadata, rules) {
  const { game, players, deck, options, written } = rules;
  const same = (/** @type {unknown} */ one, /** @type {unknown} */ other) =>
    JSON.stringify(one) === JSON.stringify(other);
  if (metadata.game !== game.name) return `is for ${quote(metadata.game)}, not ${game.name}`;
  if (!metadata.players.includes(players)) {
    return `is for ${metadata.players.join(" or ")} players, not ${players}`;
  }
  const decks =
    metadata.version === 1 ? [[game.families.length, game.roles.length]] : metadata.decks;
  const shape = [deck.families.length, deck.roles.length];
  if (decks && !decks.some((fitted) => same(fitted, shape))) {
    return `is not for a deck of ${shape.join(" x ")} cards`;
  }
  const values = metadata.rules ?? (metadata.version === 1 && VERSION_1_RULES[game.name]);
  if (!values) return null;
  const noTeams = metadata.version === 1 && players !== 6; // In version 1, teams needed 6 players.
  /** @type {[string, unknown[]][]} */
  const limits = Object.entries(game.options)
    .filter(([name]) => !FREE.includes(name) && (name !== "ranks" || decks))
    .map(([name, option]) => [
      name,
      name in values && !(noTeams && name === "teams") ? values[name] : [option.default],
    ]);
  const wrong = limits.filter(
    ([name, listed]) =>
      !listed.some((other) => same(other, written[name]) || same(other, options[name])) &&
      // If the policy plays any deck, ignore an option whose listed values are all invalid here,
      // such as a starting card that this deck lacks.
      (decks || listed.some((other) => withOptions(rules, { [name]: other }))),
  );
  if (!wrong.length) return null;
  // `rulesOf` replaces a value that has no effect by the default. So try each combination of the
  // file's listed values (a "spelling"), because one of them may give the requested rules.
  let spellings = [{}];
  for (const [name, listed] of limits) {
    spellings = spellings
      .slice(0, Math.ceil(MOST_SPELLINGS / listed.length))
      .flatMap((one) => listed.map((value) => ({ ...one, [name]: value })));
  }
  if (spellings.some((one) => same(withOptions(rules, one)?.written, written))) return null;
  const [name] = wrong.find(([one]) => written[one] !== game.options[one].default) ?? wrong[0];
  return `was not made for ${name}=${JSON.stringify(written[name])}`;
}

/**
 * The same configuration with some options replaced, or null if that is not valid.
 * @param {Rules} rules @param {Record<string, unknown>} options
 */
function withOptions({ game, players, written }, options) {
  try {
    return rulesOf(game, players, { ...written, ...options });
  } catch {
    return null;
  }
}

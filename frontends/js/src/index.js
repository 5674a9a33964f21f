// Parlour's bots, for Node and browsers. index.d.ts describes these names.
import { Bot } from "./bot.js";
import { ParlourError, PositionError, ensure, fields, oneOf, quote, whole } from "./errors.js";
import { LEVELS } from "./generated.js";
import { Network } from "./network.js";
import { gameOf } from "./rules.js";

export { LEVELS, ParlourError, PositionError };

/** @type {typeof import("./index.d.ts").load} */
export async function load(gameName, options = {}) {
  const game = gameOf(gameName);
  const given = fields("load's options", options, ["policy", "seed", "temperature"]);
  const { policy = "grandmaster", temperature = 0 } = given;
  const seed = whole("seed", given.seed ?? Math.floor(Math.random() * 2 ** 53), 0, 2 ** 53);
  const valid = Number.isFinite(temperature) && temperature >= 0;
  ensure(valid, `temperature must be 0 or more, not ${quote(temperature)}`);
  if (policy instanceof ArrayBuffer || ArrayBuffer.isView(policy)) {
    const network = await Network.of(new Uint8Array(/** @type {Uint8Array} */ (policy)));
    if (network.metadata.game === game.name) return new Bot(network, undefined, seed, temperature);
    throw new ParlourError(`the policy is for ${quote(network.metadata.game)}, not ${game.name}`);
  }
  const level = game.levels[oneOf("policy", policy, ["grandmaster", ...LEVELS])];
  return new Bot(await Network.shipped(game.name), level, seed, temperature);
}

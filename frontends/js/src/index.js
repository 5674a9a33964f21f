// Parlour's bots, for Node and browsers. index.d.ts describes these names.
import { Bot } from "./bot.js";
import { ParlourError, PositionError, ensure, fields, oneOf, quote, whole } from "./errors.js";
import { LEVELS } from "./generated.js";
import { Network, setRuntimeAddress } from "./network.js";
import { gameOf } from "./rules.js";

export { LEVELS, ParlourError, PositionError };

/** @type {typeof import("./index.d.ts").load} */
export async function load(gameName, options = {}) {
  const game = gameOf(gameName);
  const given = fields("load's options", options, [
    "policy",
    "seed",
    "temperature",
    "weights",
    "wasm",
  ]);
  const { policy = "grandmaster", temperature = 0 } = given;
  const seed = whole("seed", given.seed ?? Math.floor(Math.random() * 2 ** 53), 0, 2 ** 53);
  const valid = Number.isFinite(temperature) && temperature >= 0;
  ensure(valid, `temperature must be 0 or more, not ${quote(temperature)}`);
  const [weights, wasm] = ["weights", "wasm"].map((name) => address(name, given[name]));
  if (wasm) setRuntimeAddress(wasm);
  const isFile = policy instanceof ArrayBuffer || ArrayBuffer.isView(policy);
  ensure(
    !isFile || !weights,
    "`weights` is for grandmaster and the levels, not a policy of your own",
  );
  const name = isFile ? "" : oneOf("policy", policy, ["grandmaster", ...LEVELS]);
  const network = await (isFile
    ? Network.of(new Uint8Array(/** @type {Uint8Array} */ (policy)))
    : Network.shipped(game.name, weights));
  const own = network.metadata.game;
  ensure(own === game.name, `the policy is for ${quote(own)}, not ${game.name}`);
  return new Bot(network, game.levels[name], seed, temperature);
}

/** @param {string} name @param {unknown} value */
function address(name, value) {
  const valid = value === undefined || typeof value === "string" || value instanceof URL;
  ensure(valid, `${name} must be an address, not ${quote(value)}`);
  return value?.toString();
}

// A policy file, run by onnxruntime-web.
import { InferenceSession, Tensor, env } from "onnxruntime-web";

import { ParlourError } from "./errors.js";
import { WEIGHTS } from "./generated.js";
import { readMetadata } from "./metadata.js";
import { actionCount } from "./rules.js";

/** @import { Metadata } from "./metadata.js" */
/** @import { Rules } from "./types.d.ts" */

/** @type {Map<string, Promise<Network>>} */
const shipped = new Map();
/** @type {Promise<unknown>} */
let queue = Promise.resolve();

/** The runtime's default build refuses calls that overlap. @template T @param {() => Promise<T>} work */
function inTurn(work) {
  const result = queue.then(work).catch((cause) => {
    throw new ParlourError(`the policy cannot run: ${cause}`, { cause });
  });
  queue = result.catch(() => {});
  return result;
}

export class Network {
  /** @param {Metadata} metadata @param {InferenceSession} session */
  constructor(metadata, session) {
    this.metadata = metadata;
    this.session = session;
    this.hasMemory = session.inputNames.includes("state");
  }

  /** @param {Uint8Array} bytes */
  static async of(bytes) {
    const metadata = readMetadata(bytes);
    env.wasm.numThreads ||= 1; // One position is too little work to share.
    const options = { logSeverityLevel: /** @type {const} */ (4) };
    return new Network(metadata, await inTurn(() => InferenceSession.create(bytes, options)));
  }

  /** The grandmaster, which all of a game's bots share. @param {string} game */
  static shipped(game) {
    const network = shipped.get(game) ?? read(WEIGHTS[game]()).then(Network.of);
    shipped.set(game, network);
    network.catch(() => shipped.delete(game));
    return network;
  }

  /**
   * The outputs after the last observation. A graph with memory reads them all in turn.
   * @param {Rules} rules @param {Float32Array[]} observations
   */
  async run(rules, observations) {
    /** @type {Record<string, Tensor>} */
    const inputs = {};
    for (const input of this.session.inputMetadata) {
      if (input.name === "deck") {
        inputs.deck = zeros([rules.deck.families.length, rules.deck.roles.length]);
      } else if (input.name === "state" && input.isTensor) {
        inputs.state = zeros([1, ...input.shape.slice(1).map(Number)]);
      }
    }
    /** @type {Record<string, Float32Array>} */
    const numbers = {};
    for (const observation of observations) {
      inputs.observation = new Tensor(observation, [1, observation.length]);
      const outputs = await inTurn(() => this.session.run(inputs));
      if (this.hasMemory) inputs.state = outputs.next_state;
      for (const name in outputs) numbers[name] = /** @type {Float32Array} */ (outputs[name].data);
    }
    if (numbers.logits?.length !== actionCount(rules) || numbers.logits.some(Number.isNaN)) {
      throw new ParlourError(`the policy must give ${actionCount(rules)} numbers as its logits`);
    }
    return numbers;
  }
}

/** @param {number[]} shape */
function zeros(shape) {
  return new Tensor(new Float32Array(shape.reduce((size, side) => size * side)), shape);
}

/** @param {URL} url */
async function read(url) {
  // Not an import, which a bundler would try to follow.
  if (url.protocol === "file:") return process.getBuiltinModule("fs/promises").readFile(url);
  const response = await fetch(url);
  if (!response.ok) throw new ParlourError(`cannot fetch ${url}: status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

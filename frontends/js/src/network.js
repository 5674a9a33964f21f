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

const NO_RUNTIME =
  "If the page cannot fetch onnxruntime-web/ort-wasm-simd-threaded.wasm, " +
  "pass its URL in load's option `wasm`.";

/**
 * The runtime's default build fails if calls overlap, and the app may be calling it too. A call on
 * the CPU finishes within one event-loop task, so we start each call in a new task.
 * @template T @param {() => Promise<T>} work
 */
function inTurn(work) {
  const result = queue
    .then(newTask)
    .then(work)
    .catch((cause) => {
      const advice = String(cause).includes("no available backend") ? ` ${NO_RUNTIME}` : "";
      throw new ParlourError(`the policy cannot run: ${cause}${advice}`, { cause });
    });
  queue = result.catch(() => {});
  return result;
}

/** Waits for a new event-loop task. It uses no timer, because browsers slow those in hidden tabs. */
function newTask() {
  const { port1, port2 } = new MessageChannel();
  port2.postMessage(null);
  return new Promise((resolve) => (port1.onmessage = resolve)).then(() => port1.close());
}

/** @param {string} wasm */
export function setRuntimeAddress(wasm) {
  env.wasm.wasmPaths = { wasm };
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

  /** The grandmaster, which all of a game's bots share. @param {string} game @param {string} [address] */
  static shipped(game, address) {
    const key = address ?? game;
    const network = shipped.get(key) ?? readWeights(game, address).then(Network.of);
    shipped.set(key, network);
    network.catch(() => shipped.delete(key));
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

/** @param {string} game @param {string} [address] */
async function readWeights(game, address) {
  try {
    address ??= WEIGHTS[game]().href;
    const bytes = await read(address);
    readMetadata(bytes); // Some servers answer for a missing file with their front page.
    return bytes;
  } catch (cause) {
    throw new ParlourError(
      `cannot read the weights at ${address ?? "their usual address"} (${cause}). Serve ` +
        `parlour-bots/weights/grandmaster_${game}.onnx, and pass its URL in load's option \`weights\`.`,
      { cause },
    );
  }
}

/** @param {string} address */
async function read(address) {
  // Not an import, which a bundler would try to follow.
  const files = globalThis.process?.getBuiltinModule?.("fs/promises");
  if (files && !/^(https?|data|blob):/.test(address)) {
    return files.readFile(address.startsWith("file:") ? new URL(address) : address);
  }
  const response = await fetch(address);
  if (!response.ok) throw new Error(`status ${response.status}`);
  return new Uint8Array(await response.arrayBuffer());
}

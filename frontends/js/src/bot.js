import { moveOf } from "./actions.js";
import { best, sampler } from "./choosing.js";
import { ParlourError } from "./errors.js";
import { RESTLESS } from "./generated.js";
import { lapsing, remembered } from "./levels.js";
import { misfit } from "./metadata.js";
import { softmax } from "./numbers.js";
import { observe } from "./observation.js";
import { readPosition } from "./position.js";
import { earlierTables } from "./recall.js";

/** @import { Advice } from "./index.d.ts" */
/** @import { Network } from "./network.js" */
/** @import { Game, Logged, View } from "./types.d.ts" */

export class Bot {
  #network;
  #level;
  #temperature;
  #draw;

  /**
   * @param {Network} network @param {Game["levels"][string] | undefined} level
   * @param {number} seed @param {number} temperature
   */
  constructor(network, level, seed, temperature) {
    this.#network = network;
    this.#level = level;
    this.#temperature = temperature + (level ? 1 : 0);
    this.#draw = sampler(seed);
  }

  /** @param {unknown} position */
  async move(position) {
    return (await this.advise(position)).move;
  }

  /** @param {unknown} position @returns {Promise<Advice>} */
  async advise(position) {
    const view = readPosition(position);
    const { table, actions, forced } = view;
    const reason = misfit(this.#network.metadata, table.rules);
    if (reason) throw new ParlourError(`the policy ${reason}`);
    const advice = actions.length
      ? await this.#weigh(view)
      : { move: forced, probabilities: [{ move: forced, probability: 1 }] };
    return table.position.strict === false ? { ...advice, warnings: table.warnings } : advice;
  }

  /** @param {View} view */
  async #weigh(view) {
    const { table, actions, wholeLog } = view;
    const { scores, winChance } = await this.#judge(view);
    let chances = softmax(scores, this.#temperature || 1);
    // With no log to show that its best move has failed, a bot would make it for ever.
    const mayRecur = !wholeLog && table.rules.ruleSet.mayRecur(table);
    if (mayRecur && !table.log.length) {
      chances = chances.map((chance) => (1 - RESTLESS) * chance + RESTLESS / actions.length);
    }
    const samples = this.#temperature || mayRecur;
    return {
      move: moveOf(table, actions[samples ? this.#draw(chances) : best(scores, actions)]),
      probabilities: actions.map((action, index) => ({
        move: moveOf(table, action),
        probability: chances[index],
      })),
      ...(winChance === undefined ? {} : { win_chance: winChance }),
    };
  }

  /** A score for each of the view's actions. @param {View} view */
  async #judge(view) {
    const [{ table, actions }, network, level] = [view, this.#network, this.#level];
    const { encoding, history_length } = network.metadata;
    const inMind =
      level &&
      ((/** @type {Logged[]} */ events) =>
        remembered(events, table.seat, level.span * table.rules.players));
    const tables = [...(network.hasMemory ? earlierTables(view) : []), table];
    const observations = tables.map((seen) => observe(seen, encoding, history_length, inMind));
    const { logits, belief, win_chance } = await network.run(table.rules, observations);
    const scores = actions.map((action) => Math.min(Math.max(logits[action], -1e30), 1e30));
    if (!level) return { scores, winChance: network.hasMemory ? undefined : win_chance?.[0] };
    // An ask succeeds if its target holds the card, and a play if the seat itself does.
    const start = belief.length - logits.length;
    const asks = table.rules.ruleSet.moveType === "ask";
    const success = actions.map((action) => belief[(asks ? start : 0) + action]);
    return { scores: lapsing(scores, success, level.lapse) };
  }
}

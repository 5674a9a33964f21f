// From a position to a move, by a network's logits.
import { ParlourError } from "./errors.js";
import { EXPLORATION_NOISE } from "./generated.js";
import { remembered, withHabit } from "./levels.js";
import { misfit } from "./metadata.js";
import { latestEvents, observe } from "./observation.js";
import { cardOrder } from "./order.js";
import { earlierViews } from "./positions/memory.js";
import { readPosition } from "./positions/read.js";
import { moveOf } from "./rules.js";
import { best, sampler, softmax } from "./sampling.js";
import { asSingleHand, matchChance, withinBounds } from "./win-chance.js";

/** @import { Advice } from "./index.d.ts" */
/** @import { Network } from "./network.js" */
/** @import { Choice, Level, Turn, View } from "./types.d.ts" */

/** The move and, if the position has `allowed`, its index in that list. @param {Turn} turn @param {Choice} choice */
function answer({ view, allowed }, choice) {
  const [move, index] = [moveOf(view, choice), allowed.findIndex((own) => own.choice === choice)];
  if (index < 0) return { move };
  const { id } = allowed[index];
  return { move: id === undefined ? move : { ...move, id }, allowed_index: index };
}

export class Bot {
  #network;
  #level;
  #temperature;
  #draw;

  /**
   * @param {Network} network @param {Level | undefined} level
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
    const turn = readPosition(position);
    const { view, actions, forced } = turn;
    const reason = misfit(this.#network.metadata, view.rules);
    if (reason) throw new ParlourError(`the policy ${reason}`);
    const advice = actions.length
      ? await this.#choose(turn)
      : { ...answer(turn, forced), probabilities: [{ ...answer(turn, forced), probability: 1 }] };
    return view.position.strict === false ? { ...advice, warnings: view.warnings } : advice;
  }

  /** @param {Turn} turn */
  async #choose(turn) {
    const { view, actions, wholeLog } = turn;
    // The network acts in its own order of the cards, and breaks ties in it.
    const order = cardOrder(view, this.#network.metadata.canonical > 0);
    const shown = actions.map(
      (action) => action - (action % order.length) + order.indexOf(action % order.length),
    );
    const { scores, winChance } = await this.#score(view, shown, wholeLog);
    let chances = softmax(scores, this.#temperature || 1);
    // Without a log, a bot cannot see that its best move has failed, and would repeat it.
    const mayRecur = !wholeLog && view.rules.ruleSet.mayRecur(view);
    if (mayRecur && !view.log.length) {
      chances = chances.map(
        (chance) => (1 - EXPLORATION_NOISE) * chance + EXPLORATION_NOISE / actions.length,
      );
    }
    const samples = this.#temperature || mayRecur;
    return {
      ...answer(turn, actions[samples ? this.#draw(chances) : best(scores, shown)]),
      probabilities: actions.map((action, index) => ({
        ...answer(turn, action),
        probability: chances[index],
      })),
      ...(winChance === undefined ? {} : { win_chance: winChance }),
    };
  }

  /** @param {View} view @param {number[]} actions @param {boolean} wholeLog */
  async #score(view, actions, wholeLog) {
    const [network, level] = [this.#network, this.#level];
    const { encoding, history_length, canonical } = network.metadata;
    const events = level && remembered(view, latestEvents(view, history_length), level);
    const encode = (/** @type {View} */ seen) =>
      observe(seen, encoding, history_length, cardOrder(seen, canonical > 0), events);
    const earlier = network.hasMemory && wholeLog ? Array.from(earlierViews(view), encode) : [];
    const { logits, win_chance } = await network.run(view.rules, [...earlier, encode(view)]);
    const scores = actions.map((action) => Math.min(Math.max(logits[action], -1e30), 1e30));
    const inMind = events?.filter((event) => event !== undefined) ?? [];
    if (level) return { scores: withHabit(view, level, inMind, actions, scores) };
    if (network.hasMemory || !win_chance) return { scores };
    let chance = win_chance[0];
    // A network for any rules has learned mostly from single hands, and misjudges a match.
    const anyRules = network.metadata.version > 1 && !network.metadata.rules;
    if (anyRules && view.rules.options.hands > 1) {
      const single = await network.run(view.rules, [encode(asSingleHand(view))]);
      chance = matchChance(view, single.win_chance[0]);
    }
    return { scores, winChance: withinBounds(view, chance) };
  }
}

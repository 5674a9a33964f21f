// The review's chart: one seat's chance of winning, move by move.

/** @import { Verdict } from "./types.d.ts" */
import { byId, svg } from "./dom.js";

/**
 * @param {Verdict[]} verdicts One seat's.
 * @param {number} turn The move that is shown.
 * @param {number} turns
 */
export function drawChart(verdicts, turn, turns) {
  /** @type {(at: number) => string} */
  const x = (at) => `${(100 * at) / (turns || 1)}%`;
  /** @type {(chance: number) => string} */
  const y = (chance) => `${100 - 100 * chance}%`;
  const lines = verdicts.map(({ turn: from, before, after }, index) => {
    const to = verdicts[index + 1]?.turn ?? turns;
    return svg("line", { x1: x(from), y1: y(before), x2: x(to), y2: y(after) });
  });
  const dots = verdicts
    .filter((verdict) => verdict.turning_point)
    .map((verdict) => svg("circle", { cx: x(verdict.turn), cy: y(verdict.before), r: 4 }));
  byId("chart").replaceChildren(
    svg("line", { class: "half", x1: 0, x2: "100%", y1: "50%", y2: "50%" }),
    svg("line", { class: "now", x1: x(turn), x2: x(turn), y1: 0, y2: "100%" }),
    ...lines,
    ...dots,
  );
}

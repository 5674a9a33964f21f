// Stepping through a finished game, with every hand visible and a verdict on each decision.

/** @import { Board } from "./board.js" */
/** @import { State, Step, Verdict } from "./types.d.ts" */
import { insist, reasonOf, request, retryLater } from "./api.js";
import { drawChart } from "./chart.js";
import { button, byId, el, fieldById, fill } from "./dom.js";
import { returnToTable } from "./holders.js";

/** A long timeout: the server simulates every move that differs from the reviewing bot's choice. */
const REVIEW_MS = 120_000;

/**
 * Resolves when the player closes the review.
 * @param {Board} board
 * @param {string} path
 * @param {State} state At the end of the game.
 * @param {AbortSignal} signal
 */
export async function review(board, path, { turn: turns, seats, viewer }, signal) {
  const slider = Object.assign(fieldById("review-turn"), { max: `${turns}`, value: "0" });
  let reviewing = true;
  /** @type {Verdict[]} */
  let verdicts = [];
  /** @type {Record<string, string>} By seat. */
  let summaries = {};
  let missing = "Calculating the chances of winning…";
  const followed = Object.assign(fieldById("followed"), { hidden: viewer !== null });
  const ownVerdicts = () => verdicts.filter(({ seat }) => seat === Number(followed.value));

  /** @param {number} turn @returns {Promise<Step>} */
  async function stepAt(turn) {
    /** @type {Step} */
    const step = await insist(`${path}/review/${turn}`, undefined, signal);
    const deal = step.events.findIndex(({ result }) => result);
    if (!turn || deal < 0) return step;
    // This step already shows the next deal, so apply its move to the previous step instead.
    /** @type {Step} */
    const end = await insist(`${path}/review/${turn - 1}`, undefined, signal);
    const events = step.events.slice(0, deal);
    for (const event of events) board.ruleSet.moveCards(end, event);
    for (const [seat, place] of end.seats.entries()) place.note = step.seats[seat].note;
    return { ...end, events, summary: "", result: step.events[deal].result ?? null };
  }

  async function show() {
    const turn = slider.valueAsNumber;
    const step = await stepAt(turn);
    if (!reviewing || turn !== slider.valueAsNumber) return;
    board.draw({ ...step, mover: turn ? step.events[0].seat : null });
    board.showLast(step, step.events);
    const move = turn ? `Move ${turn} of ${turns}` : "The cards as they were dealt";
    board.prompt(step.result ? `${move}. ${step.result.headline}` : move);
    const verdict = verdicts.find((one) => one.turn === turn);
    byId("why").textContent = (turn ? verdict?.words : summaries[followed.value]) ?? "";
    const { name, level } = step.seats[Number(followed.value)];
    byId("chart-title").textContent =
      missing || `${level ? `${name}’s` : "Your"} chance of winning, from 0 to 100%`;
    drawChart(ownVerdicts(), turn, turns);
  }

  fill(
    followed,
    seats.map(({ name }, seat) => [`${seat}`, name]),
    0,
  );
  await show();
  byId("review").hidden = false;
  byId("speech").ariaLive = "polite";
  byId("review-next").focus();
  await new Promise((resolve, reject) => {
    /** @param {number} turn */
    function goTo(turn) {
      slider.valueAsNumber = turn;
      returnToTable();
      show().catch(reject);
    }
    slider.oninput = () => goTo(slider.valueAsNumber);
    byId("review-back").onclick = () => goTo(slider.valueAsNumber - 1);
    byId("review-next").onclick = () => goTo(slider.valueAsNumber + 1);
    byId("review-done").onclick = (click) => click.detail > 1 || resolve(null);
    function follow() {
      if (!reviewing || signal.aborted) return;
      offerTurningPoints(ownVerdicts(), summaries[followed.value], goTo);
      show().catch(reject);
    }
    async function loadVerdicts() {
      try {
        ({ verdicts, summaries } = await request(`${path}/review`, undefined, REVIEW_MS));
        missing = "";
      } catch (error) {
        missing = `There is no chart: ${reasonOf(error)}.`;
        retryLater(error, () => reviewing && !signal.aborted && loadVerdicts());
      }
      follow();
    }
    followed.onchange = follow;
    loadVerdicts();
  });
  reviewing = false;
  endReview();
}

/**
 * @param {Verdict[]} verdicts One seat's.
 * @param {string | undefined} summary How many mistakes it made.
 * @param {(turn: number) => void} goTo
 */
function offerTurningPoints(verdicts, summary, goTo) {
  const points = verdicts.filter((verdict) => verdict.turning_point);
  const items = points.map(({ turn, words }) =>
    button("", () => goTo(turn), el("b", {}, `Move ${turn}. `), words),
  );
  byId("point-list").replaceChildren(...items);
  byId("mistakes").textContent = summary ?? "";
  byId("points").hidden = !summary;
  byId("review-point").ariaDisabled = `${!points.length}`;
  byId("review-point").onclick = () => {
    const next = points.find(({ turn }) => turn > fieldById("review-turn").valueAsNumber);
    if (points.length) goTo((next ?? points[0]).turn);
  };
}

export function endReview() {
  offerTurningPoints([], "", () => {});
  byId("review").hidden = true;
  byId("speech").ariaLive = null;
}

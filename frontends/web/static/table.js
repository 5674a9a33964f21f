// One table's game, from wherever it stands to its end.

/** @import { About, GameEvent, Hint, Move, Result, RuleSet, Scene, State } from "./types.d.ts" */
import { Refusal, insist, request } from "./api.js";
import { Board, drawResult, fly } from "./board.js";
import { button, byId, el } from "./dom.js";
import { drawHolders, holdersAreShown } from "./holders.js";
import { focusChoice, focusIsFree } from "./keyboard.js";
import { beatMs, setPaused, sleep, wait } from "./pace.js";
import { review } from "./review.js";
import { seatNode } from "./seats.js";
import { writeEvents, writeLine, writeResult } from "./talk.js";

/** After a move nothing is offered for this long, so a double tap has nothing to land on. */
const DOUBLE_TAP_MS = 500;
/** A tab that is further behind than this many moves jumps, and does not act them out. */
const MOST_MOVES_ACTED = 2;
const OUT_OF_DATE = 409;

export class Table {
  /** @type {((hint: Hint) => void) | null} Set on the person's turn. */
  #suggest = null;
  #movedAt = -DOUBLE_TAP_MS;

  /**
   * @param {string} path
   * @param {About} about
   * @param {RuleSet} ruleSet
   * @param {State} state
   * @param {AbortSignal} signal Aborts when the page leaves this table.
   */
  constructor(path, about, ruleSet, state, signal) {
    this.path = path;
    this.about = about;
    this.ruleSet = ruleSet;
    this.state = state;
    this.signal = signal;
    this.board = new Board(about, ruleSet);
  }

  async play() {
    this.#jumpTo(this.state);
    const justEnded = this.state.events.find(
      ({ result, turn }) => result && turn === this.state.turn,
    );
    if (justEnded?.result && !this.state.result) await this.#betweenHands(justEnded.result);
    if (!this.state.moves.length && !this.state.turn) await this.#botsTurn(1.5);
    while (!this.state.result) {
      const move = this.state.moves.length ? await this.#personsTurn() : await this.#botsTurn(0);
      await this.#send(move);
      await this.#outlastDoubleTap();
    }
    await this.#finish(this.state.result);
  }

  async hint() {
    const suggest = this.#suggest;
    if (!suggest) return;
    const hint = await insist(`${this.path}/hint`, undefined, this.signal);
    if (suggest === this.#suggest) suggest(hint);
  }

  /** Never holds up the game. If it fails, the next move asks again. */
  async updateHolders() {
    const { state } = this;
    if (!holdersAreShown()) return;
    const answer = await request(`${this.path}/holders`, undefined, this.signal).catch(() => null);
    if (answer && state === this.state) drawHolders(this.about, state, answer.holders);
  }

  /** @param {number} beats */
  async #botsTurn(beats) {
    const { seats, mover } = this.state;
    this.board.prompt(
      mover === null ? "The cards are dealt." : `It is ${seats[mover].name}’s turn.`,
    );
    await wait(beats, this.signal);
    return null;
  }

  /** @param {(move: Move) => void} play */
  #offerMoves(play) {
    /** @param {Move} chosen @param {string} [words] */
    const offer = (chosen, words) => {
      const { prompt, hand, choices } = this.ruleSet.offer(this.state, { chosen, choose, play });
      this.board.drawHand(hand);
      this.board.prompt(words ?? prompt, ...choices);
      return choices.at(-1) ?? byId("hand");
    };
    /** @param {Move} chosen @param {string} [words] */
    const choose = (chosen, words) => focusChoice(offer(chosen, words));

    const first = offer({});
    if (focusIsFree()) focusChoice(first, { preventScroll: true });
    this.#offerHint(({ move, words, why, turn }) => {
      // Another tab has played on. No move can be taken for this turn, and refusal catches up.
      if (turn !== this.state.turn) return play({});
      choose(move, words);
      byId("why").textContent = why;
    });
  }

  /** @returns {Promise<Move>} */
  async #personsTurn() {
    const move = await new Promise((play) => this.#offerMoves(play));
    this.#offerHint(null);
    this.#movedAt = performance.now();
    byId("notice").textContent = "";
    setPaused(false);
    this.board.clearStage();
    this.board.prompt("It is your turn.");
    this.board.draw(this.state);
    return move;
  }

  /** @param {((hint: Hint) => void) | null} suggest */
  #offerHint(suggest) {
    this.#suggest = suggest;
    byId("hint").ariaDisabled = `${!suggest}`;
  }

  /** @param {Move | null} move Null lets a bot move. */
  async #send(move) {
    const { path, signal } = this;
    const { seen, turn } = this.state;
    /** @type {State} */
    let next;
    try {
      next = await insist(`${path}/turn`, { move, seen, turn }, signal);
    } catch (error) {
      if (!(error instanceof Refusal && error.status === OUT_OF_DATE)) throw error;
      next = await insist(`${path}?seen=${seen}`, undefined, signal);
      if (move)
        byId("notice").textContent = "The game had already moved on. This is how it stands now.";
      if (move || next.turn - turn > MOST_MOVES_ACTED) return this.#jumpTo(next);
    }
    await this.#actOut(next);
  }

  /** @param {State} state */
  #jumpTo(state) {
    this.#settle(state);
    this.board.showLast(state, state.events);
    writeEvents(state, state.events);
  }

  /** @param {State} state */
  #settle(state) {
    this.state = state;
    this.board.draw(state);
    this.updateHolders();
  }

  /** @param {State} next */
  async #actOut(next) {
    /** @type {Scene} */
    let scene = structuredClone(this.state);
    for (const event of next.events) {
      await wait(0, this.signal);
      if (event.result) {
        writeResult(event.result);
        if (scene !== next) await this.#betweenHands(event.result);
        this.board.draw((scene = next));
      }
      this.board.show(event);
      await this.#speak(event);
      await fly(this.ruleSet.flight(event), beatMs() / 3);
      this.signal.throwIfAborted();
      // The server's scene of a new hand already follows all of that hand's events.
      if (scene !== next) this.ruleSet.moveCards(scene, event);
      this.board.draw(scene);
      await wait(0.7, this.signal);
    }
    this.#settle(next);
  }

  /** @param {GameEvent} event */
  async #speak({ talk }) {
    for (const [index, [seat, words]] of talk.entries()) {
      if (index) await wait(1, this.signal);
      const { name } = this.state.seats[seat];
      this.board.say(name, words);
      writeLine(name, words);
      for (const other of this.state.seats.keys()) {
        seatNode(other)?.classList.toggle("speaking", other === seat);
      }
    }
  }

  /** @param {Result} result */
  async #betweenHands(result) {
    await this.#outlastDoubleTap();
    await new Promise((resolve) =>
      this.#showResult(
        result,
        button("primary", () => resolve(null), "Next hand"),
      ),
    );
    this.#movedAt = performance.now();
    this.board.clearStage();
    this.board.prompt("The next hand begins.");
  }

  /** @param {Result} result */
  async #finish(result) {
    const { board, path, state } = this;
    writeResult(result);
    const again = button("primary", () => byId("new").click(), "Play again");
    const record = el("a", { id: "record", href: `${path}/record`, download: "" }, "Save the game");
    for (;;) {
      await new Promise((resolve) => {
        this.#showResult(
          result,
          again,
          button("", () => resolve(null), "Step through it"),
          record,
        );
      });
      await review(board, path, state.turn, this.signal);
      board.draw(state);
    }
  }

  /**
   * The focus waits on the headline, so that a key meant for the last move presses nothing.
   * @param {Result} result
   * @param {...HTMLElement} actions
   */
  #showResult(result, ...actions) {
    this.board.prompt(result.headline, drawResult(result, this.state, ...actions));
  }

  #outlastDoubleTap() {
    return sleep(this.#movedAt + DOUBLE_TAP_MS - performance.now(), this.signal);
  }
}

// Runs one game, from its current state to its end.

/** @import { About, GameEvent, Hint, Move, Result, RuleSet, Scene, State } from "./types.d.ts" */
import { Refusal, fetchText, insist, reasonOf, retryLater } from "./api.js";
import { Board, drawResult, fly } from "./board.js";
import { button, byId, el, setText } from "./dom.js";
import { returnToTable, updateHolders } from "./holders.js";
import { focusChoice, focusIsFree } from "./keyboard.js";
import { beatMs, offerPause, setPaused, sleep, wait } from "./pace.js";
import { review } from "./review.js";
import { seatNode } from "./seats.js";
import { writeEvents, writeLine, writeResult } from "./talk.js";

/** After a move nothing is offered for this long, so a double tap cannot make a second move. */
const DOUBLE_TAP_MS = 500;
/** A tab that is further behind than this many moves skips their animation. */
const MOST_MOVES_ACTED = 2;
const OUT_OF_DATE = 409;

/** @param {boolean} busy */
export function showHintBusy(busy) {
  byId("hint").ariaBusy = `${busy}`;
  setText("hint", busy ? "Thinking…" : "Hint");
}

export class Table {
  /** @type {((hint: Hint) => void) | null} Set on the person's turn. */
  #suggest = null;
  /** @type {AbortController | null} Set while a hint is on its way. */
  #hinting = null;
  #movedAt = -DOUBLE_TAP_MS;
  #saves = 0;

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

  /** Plays to the end. @returns {Promise<Result>} */
  async play() {
    offerPause(true);
    this.#jumpTo(this.state);
    const justEnded = this.state.events.find(
      ({ result, turn }) => result && turn === this.state.turn,
    );
    if (justEnded && !this.state.result) {
      await this.#betweenHands(justEnded);
      this.board.draw(this.state);
    }
    if (!this.state.moves.length && !this.state.turn) await this.#botsTurn(1.5);
    while (!this.state.result) {
      const move = this.state.moves.length ? await this.#personsTurn() : await this.#botsTurn(0);
      await this.#send(move);
      await this.#outlastDoubleTap();
    }
    return this.state.result;
  }

  async hint() {
    if (!this.#suggest || this.#hinting) return;
    const request = new AbortController();
    this.#awaitHint(request);
    try {
      const signal = AbortSignal.any([this.signal, request.signal]);
      const hint = await insist(`${this.path}/hint`, undefined, signal);
      this.#suggest?.(hint);
    } catch (error) {
      if (!request.signal.aborted) throw error;
    }
  }

  /**
   * Drops the hint that is on its way, so that it cannot replace the player's own choice.
   * @param {AbortController | null} request The next one, if any.
   */
  #awaitHint(request) {
    this.#hinting?.abort();
    this.#hinting = request;
    showHintBusy(Boolean(request));
  }

  /** @param {number} beats */
  async #botsTurn(beats) {
    this.#sayTurn(this.state.mover);
    await wait(beats, this.signal);
    return null;
  }

  /** The prompt while there is nothing for the person to do. @param {number | null} seat */
  #sayTurn(seat) {
    const { seats, viewer } = this.state;
    const bots = seat !== null && seat !== viewer;
    this.board.prompt(bots ? `It is ${seats[seat].name}’s turn.` : "One moment…");
  }

  /** @param {(move: Move) => void} play */
  #offerMoves(play) {
    /** @param {Move} chosen @param {string} [words] */
    const offer = (chosen, words) => {
      this.#awaitHint(null);
      const { prompt, hand, choices } = this.ruleSet.offer(this.state, { chosen, choose, play });
      returnToTable();
      byId("hand").replaceChildren(...hand);
      this.board.prompt(words ?? prompt, ...choices);
      return choices.at(-1) ?? byId("hand");
    };
    /** @param {Move} chosen @param {string} [words] */
    const choose = (chosen, words) => focusChoice(offer(chosen, words));

    const first = offer({});
    if (focusIsFree()) focusChoice(first, { preventScroll: true });
    this.#offerHint(({ move, words, why, turn }) => {
      // Another tab has made a move. The server will refuse any move, and this tab then catches up.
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
    this.#sayTurn(null);
    this.board.draw(this.state);
    return move;
  }

  /** @param {((hint: Hint) => void) | null} suggest */
  #offerHint(suggest) {
    this.#suggest = suggest;
    this.#awaitHint(null);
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
    this.#reach(state);
    this.board.draw(state);
    this.board.showLast(state, state.events);
    writeEvents(state, state.events);
  }

  /** All of `state` has been shown, so "Who holds what" can be updated to it. @param {State} state */
  #reach(state) {
    this.state = state;
    updateHolders(this.path, this.about, state);
  }

  /** @param {State} next */
  async #actOut(next) {
    /** @type {Scene} */
    let scene = structuredClone(this.state);
    for (const event of next.events) {
      await wait(0, this.signal);
      if (event.result) {
        writeResult(event.result);
        if (scene !== next) await this.#betweenHands(event);
        this.#reach(next);
        this.board.draw((scene = next));
      }
      // A move's events include other seats' knocks and draws, so mark each seat in its turn.
      if (scene !== next && scene.mover !== event.seat) {
        this.board.draw(Object.assign(scene, { mover: event.seat }));
      }
      if (scene !== next) this.#sayTurn(event.seat);
      this.board.show(event);
      await this.#speak(event);
      await fly(this.ruleSet.flight(event), beatMs() / 3);
      this.signal.throwIfAborted();
      // After a new deal, `next` already includes that hand's events, so do not apply them again.
      if (scene !== next) this.ruleSet.moveCards(scene, event);
      if (event === next.events.at(-1)) {
        this.#reach(next);
        scene = { ...next, mover: scene.mover };
      }
      this.board.draw(scene);
      await wait(0.7, this.signal);
    }
    this.state = next;
    this.board.draw(next);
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

  /** @param {GameEvent} deal */
  async #betweenHands({ result, hand_number: hand }) {
    if (!result || !hand) return;
    await this.#outlastDoubleTap();
    this.board.drawHeading(hand);
    await new Promise((resolve) =>
      this.#showResult(
        result,
        button("primary", () => resolve(null), "Next hand"),
      ),
    );
    this.#movedAt = performance.now();
    offerPause(true);
    this.board.clearStage();
    this.board.prompt("The next hand begins.");
  }

  /** Shows the result, and the review, until the page leaves. @param {Result} result */
  async finish(result) {
    const { board, path, state } = this;
    writeResult(result);
    const again = button("primary", () => byId("new").click(), "Play again");
    const record = button("", () => this.#save(), "Save the game");
    record.id = "record";
    for (;;) {
      await new Promise((resolve) => {
        this.#showResult(
          result,
          again,
          button("", () => resolve(null), "Step through it"),
          record,
        );
      });
      await review(board, path, state, this.signal);
      board.draw(state);
    }
  }

  /** Fetches the record itself, because a download link cannot report a failure. */
  async #save() {
    const mine = ++this.#saves;
    try {
      const href = URL.createObjectURL(new Blob([await fetchText(`${this.path}/record`)]));
      el("a", { href, download: `${this.about.game}.json` }).click();
      byId("notice").textContent = "";
    } catch (error) {
      byId("notice").textContent = `The game is not saved yet: ${reasonOf(error)}.`;
      retryLater(error, () => mine === this.#saves && !this.signal.aborted && this.#save());
    }
  }

  /**
   * The focus goes to the headline, so that a key meant for the last move presses nothing.
   * @param {Result} result
   * @param {...HTMLElement} actions
   */
  #showResult(result, ...actions) {
    offerPause(false);
    returnToTable();
    this.board.prompt(result.headline, drawResult(result, this.state, ...actions));
  }

  #outlastDoubleTap() {
    return sleep(this.#movedAt + DOUBLE_TAP_MS - performance.now(), this.signal);
  }
}

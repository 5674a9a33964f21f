// The package's inner shapes. index.d.ts has the public ones.
import type { Deck } from "./deck.js";
import type { Position } from "./index.d.ts";
import type { Referee } from "./positions/referee.js";

export interface Game {
  name: string;
  ruleSet: string;
  alsoCalled: string[];
  families: string[];
  roles: string[];
  options: Record<string, { default: any; kind: string; choices?: string[]; most?: number }>;
  levels: Record<string, Level>;
}

/** As in policies/levels/settings.py. */
export interface Level {
  span: number;
  lapse: number;
  habit: number;
}

export interface Rules {
  game: Game;
  ruleSet: RuleSet;
  players: number;
  deck: Deck;
  /** The cards dealt to all seats together. */
  dealt: number;
  /** The options in force. */
  options: Record<string, any>;
  /** The options as a policy file lists them: null where the other rules decide. */
  written: Record<string, any>;
}

/** `target` and `card` are -1 for none. In a family event, `card` is the family. */
export interface Logged {
  kind: number;
  seat: number;
  target: number;
  card: number;
}

/** The game as one seat sees it. */
export interface View {
  rules: Rules;
  position: Position;
  seat: number;
  /** As the position gives it, or else as guessed. */
  dealer: number;
  hand: Set<number>;
  log: Logged[];
  sizes: number[];
  pile: number;
  down: Set<number>;
  warnings: string[];
  /** In the asking games: each seat's families, and the asks since a family or draw. */
  laid: number[][];
  quiet: number;
  /** In Sevens: the rank that starts a row, once any card is down. */
  pivot: number;
}

/** An action, or the type of a move that names no card. */
export type Choice = number | "pass" | "draw";

/** A move that the app permits. */
export interface Allowed {
  choice: Choice;
  target?: number;
  id?: unknown;
}

/** A position, once it is read. */
export interface Turn {
  view: View;
  actions: number[];
  /** The move if there are no `actions`. */
  forced: Choice;
  allowed: Allowed[];
  /** Whether the events are the whole hand, as the rules allow it. */
  wholeLog: boolean;
}

export interface RuleSet {
  moveType: "ask" | "play";
  /** The kind of each type of event. A miss is one more than a hit. */
  kinds: Record<string, number>;
  standIns: Record<string, number>;
  snapshotKeys: string[];
  setUp(
    game: Game,
    players: number,
    options: Record<string, any>,
  ): Pick<Rules, "deck" | "dealt" | "options" | "written">;
  /** Applies an event to a view, without checking it. */
  apply(view: View, event: Logged, before?: Logged): void;
  /** Overrides the result of the events with the position's `snapshotKeys`. */
  readSnapshot(view: View): void;
  legal(view: View): number[];
  /** The shared block before its events, and a seat's block. */
  encode(
    view: View,
    encoding: string,
    order: number[],
  ): { shared: number[]; own(seat: number): number[] };
  /** The card in each place of the canonical order. `salt` breaks ties. */
  orderCards(view: View, salt: number): number[];
  /** Whether a round of misses could repeat this position, if its log is incomplete. */
  mayRecur(view: View): boolean;
  /** These throw if the rules are broken. An event is checked before it is applied. */
  checkEvent(referee: Referee, event: Logged, before?: Logged): void;
  checkTurn(referee: Referee, seat: number): void;
  checkView(view: View): void;
  /** Throws if the log cannot be the last events before this view. */
  checkEnding(view: View): void;
}

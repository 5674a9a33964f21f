// The package's inner shapes. index.d.ts has the public ones.
import type { Deck } from "./deck.js";
import type { Move, Position } from "./index.d.ts";

export interface Game {
  name: string;
  ruleSet: string;
  alsoCalled: string[];
  families: string[];
  roles: string[];
  options: Record<string, { default: any; kind: string; choices?: string[]; most?: number }>;
  levels: Record<string, { span: number; lapse: number }>;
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
  /** The options as a policy file lists them: null where the table decides. */
  written: Record<string, any>;
}

/** `target` and `card` are -1 for none. In a family event, `card` is the family. */
export interface Logged {
  kind: number;
  seat: number;
  target: number;
  card: number;
}

/** The table as one seat sees it. */
export interface Table {
  rules: Rules;
  position: Position;
  seat: number;
  hand: Set<number>;
  log: Logged[];
  sizes: number[];
  pile: number;
  down: Set<number>;
  warnings: string[];
  /** In the asking games: each seat's families, and the asks since a family or draw. */
  laid: number[][];
  quiet: number;
  /** In Sevens: the rank that starts a row, or -1 before any card is down. */
  pivot: number;
}

/** Where the events lead by the rules. `mover` is -1 while only hidden cards say. */
export interface Replay {
  mover: number;
  mustDraw: boolean;
  sizes: number[];
  pile: number;
  down: Set<number>;
}

export interface View {
  table: Table;
  actions: number[];
  /** The move if there are no `actions`. */
  forced: Move;
  /** Whether the events are the whole hand, as the rules allow it. */
  wholeLog: boolean;
}

export interface RuleSet {
  moveType: "ask" | "play";
  forcedMove: "draw" | "pass";
  /** The kind of each type of event. A miss is one more than a hit. */
  kinds: Record<string, number>;
  standIns: Record<string, number>;
  snapshotKeys: (keyof Position)[];
  setUp(
    game: Game,
    players: number,
    options: Record<string, any>,
  ): Pick<Rules, "deck" | "dealt" | "options" | "written">;
  /** Bring a newly dealt table up to date, on the app's word. */
  follow(table: Table): void;
  legal(table: Table): number[];
  /** The table's block before its events, and a seat's block. */
  encode(table: Table, encoding: string): { shared: number[]; own(seat: number): number[] };
  /** Whether a fruitless round could bring back a position with no whole log. */
  mayRecur(table: Table): boolean;
  /** These throw at what the rules do not allow. */
  replay(table: Table): Replay;
  checkSnapshot(table: Table): void;
  checkMatch(table: Table): void;
}

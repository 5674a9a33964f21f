export type Game = "happy_families" | "sept_familles" | "sevens";

export type RuleName =
  | "families"
  | "fishing_penalty"
  | "hand_size"
  | "hands"
  | "lucky_draw"
  | "next_turn"
  | "open_memory"
  | "ranks"
  | "replacements"
  | "roles"
  | "scoring"
  | "stall_limit"
  | "start"
  | "suits"
  | "teams"
  | "tiebreak";

export type Level = "beginner" | "easy" | "medium" | "hard";

export type Move = (
  | { type: "ask"; target: number; card: string }
  | { type: "play"; card: string }
  | { type: "pass" | "draw" }
) & {
  /** The app's own name for an entry of `allowed`. It comes back on the move. */
  id?: unknown;
};

export type GameEvent =
  | { type: "ask"; seat: number; target: number; card: string; given: boolean }
  | { type: "draw"; seat: number; card?: string | null }
  | { type: "family"; seat: number; family: string }
  | { type: "play"; seat: number; card: string }
  | { type: "pass" | "foul"; seat: number };

/** Everything that one seat knows about the current hand. */
export interface Position {
  version?: 1;
  game: string;
  /** 4 if left out. */
  players?: number;
  /** The options that differ from the defaults. */
  rules?: Partial<Record<RuleName, unknown>>;
  seat: number;
  hand: string[];
  dealer?: number;
  /** This hand so far, oldest first. */
  events?: GameEvent[];
  /** In a Sevens match, the scores from earlier hands. */
  totals?: number[];
  hands_played?: number;
  /** How many cards each seat holds, in place of `dealer` and `events`. */
  sizes?: number[];
  /** In the asking games, each seat's families. */
  laid?: string[][];
  pile?: number;
  /** In Sevens, the cards played. */
  table?: string[];
  /** In Domino, the first card played. */
  lead?: string;
  /** If false, the position may break the rules, and the answer has `warnings`. */
  strict?: boolean;
  /** If not `strict`, the moves that the app permits now. */
  allowed?: Move[];
}

export interface Advice {
  move: Move;
  /** The move's place in `allowed`, if the position has that. */
  allowed_index?: number;
  probabilities: { move: Move; allowed_index?: number; probability: number }[];
  /** The seat's chance of winning against equally strong players. Levels and forced moves give none. */
  win_chance?: number;
  /** Only for a position that is not strict. */
  warnings?: string[];
}

export interface Options {
  /** "grandmaster" if left out. Bytes are a policy file that reads `events` or `hand`. */
  policy?: "grandmaster" | Level | Uint8Array | ArrayBuffer;
  /** Seeds the bot's random choices. */
  seed?: number;
  /** Above 0, the bot samples its move. A higher value is more random. */
  temperature?: number;
  /** The address of the game's file from `parlour-bots/weights/`, if a bundler left it behind. */
  weights?: string | URL;
  /** The same for `onnxruntime-web/ort-wasm-simd-threaded.wasm`. Only the first load uses it. */
  wasm?: string | URL;
}

export interface Bot {
  /** The move for a position, or for its JSON text. */
  move(position: Position | string): Promise<Move>;
  /** The move, and the bot's probability for each legal move. */
  advise(position: Position | string): Promise<Advice>;
}

/** A bot that plays the game under any rules. A name known only as a `string` is checked as it runs. */
export function load<Name extends string>(
  game: string extends Name ? Name : Name extends Game ? Name : Game,
  options?: Options,
): Promise<Bot>;

/** Weakest first. */
export const LEVELS: readonly Level[];

/** Bad input. */
export class ParlourError extends Error {}

/** A position that is malformed or cannot have happened. */
export class PositionError extends ParlourError {
  /** The index of the event at fault. */
  event?: number;
}

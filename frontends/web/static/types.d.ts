// What the server sends, and what a rule set's file under games/ supplies.

export interface GameOption {
  label: string;
  kind: "flag" | "number" | "choice" | "names";
}

export interface GameListing {
  title: string;
  aim: string;
  rule_set: string;
  players: number[];
  names: string[]; // Of the bot in each seat.
  options: Record<string, GameOption>;
}

export interface OptionInForce {
  value: any;
  choices: Record<string, string>;
  idle: boolean; // Whether it can change nothing.
  advice: string; // What to type, or why it is idle.
}

/** What a choice of game, players and options would mean. */
export interface Preview {
  problem: string; // Why they do not fit, or "".
  rules: Record<string, unknown>; // The options that differ from the usual, and have an effect.
  house_rules: string[]; // A short name for each changed option.
  how_to_play: string[];
  options: Record<string, OptionInForce>;
  opponents: [policy: string, plainName: string][]; // Those that fit.
  unfit: Record<string, string>; // Why each other policy is not offered.
  usual_opponent: string;
}

export interface Card {
  name: string;
  spoken: string;
  caption: string;
  family: string;
  role: string;
}

/** All that stays the same throughout a game. */
export interface About {
  game: string;
  title: string;
  rule_set: string;
  house_rules: string[]; // A short name for each changed option.
  how_to_play: string[];
  cards: Card[];
  families: string[];
  roles: string[];
  hands: number | null; // How many, in a match.
}

/** A game in the front page's list. */
export type Summary = { title: string; details: string[]; over: boolean };

export interface Seat {
  name: string;
  level: string | null; // A bot's.
  partner: boolean; // The person's.
  note: string; // Its team, or its points so far.
  size: number;
  score: number;
  hand: string[] | null;
  families: string[] | null;
}

/** The table as it lies. */
export interface Scene {
  viewer: number | null;
  seats: Seat[];
  summary: string; // What the cards do not show.
  mover: number | null;
  pile: number | null;
  rows: string[];
  hand_number: number;
}

export interface Result {
  headline: string;
  why: string;
  standings: { place: number; name: string; seats: number[]; score: string }[];
}

export interface GameEvent {
  type: string;
  seat: number;
  turn: number; // How many moves had been made.
  talk: [seat: number, words: string][];
  target?: number;
  card?: string;
  family?: string;
  given?: boolean;
  result?: Result; // On a deal: how the hand before it ended,
  hand_number?: number; // and which that was.
}

/** Whole, or half chosen. */
export type Move = { type?: string; card?: string; target?: number; family?: string };

export type Hint = { move: Move; words: string; why: string; turn: number };

export interface Progress {
  turn: number;
  seen: number;
  events: GameEvent[];
  moves: Move[];
  result: Result | null;
}

export type State = Scene & Progress;

/** A finished game's table after one move. */
export type Step = Scene & Pick<Progress, "events" | "result">;

/** The review of one decision. */
export interface Verdict {
  turn: number;
  seat: number;
  before: number; // The seat's chance of winning,
  after: number; // and what it was by its next turn, or the end.
  words: string;
  turning_point: boolean;
}

/** The person's turn, as far as they have chosen. */
export interface Offer {
  prompt: string;
  hand: HTMLElement[];
  choices: HTMLElement[];
}

export interface Chooser {
  chosen: Move;
  choose: (part: Move) => void;
  play: (move: Move) => void;
}

export interface RuleSet {
  hand: (cards: string[]) => HTMLElement[]; // The person's own.
  openHand: (cards: string[]) => HTMLElement[]; // Another seat's, small.
  winnings: (seat: Seat) => HTMLElement[];
  spread: (scene: Scene) => HTMLElement[]; // What lies in the middle.
  shown: (event: GameEvent) => HTMLElement[]; // The cards held up at an event.
  flight: (event: GameEvent) => Flight | null;
  moveCards: (scene: Scene, event: GameEvent) => void; // Between two scenes from the server.
  offer: (state: State, chooser: Chooser) => Offer;
}

export type Flight = { card: HTMLElement; from: Element | null; to: Element | null };

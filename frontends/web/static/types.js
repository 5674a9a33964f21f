// What the server sends, and what a rule set's file under games/ supplies.

/**
 * @typedef {object} GameOption
 * @property {string} label
 * @property {string} advice On what to type.
 * @property {"flag" | "number" | "choice" | "names"} kind
 */

/**
 * @typedef {object} GameListing
 * @property {string} title
 * @property {string} aim
 * @property {string} rule_set
 * @property {number[]} players
 * @property {string[]} names Of the bot in each seat.
 * @property {Record<string, GameOption>} options
 */

/**
 * @typedef {object} Preview What a choice of game, players and options would mean.
 * @property {string} problem Why they do not fit, or "".
 * @property {string[]} how_to_play
 * @property {Record<string, {value: any, choices: Record<string, string>}>} options
 * @property {[policy: string, plainName: string][]} opponents Those that fit.
 * @property {string} usual_opponent
 */

/**
 * @typedef {object} Card
 * @property {string} name
 * @property {string} spoken
 * @property {string} caption
 * @property {string} family
 * @property {string} role
 */

/**
 * @typedef {object} About All that stays the same throughout a game.
 * @property {string} title
 * @property {string} rule_set
 * @property {string[]} how_to_play
 * @property {Card[]} cards
 * @property {string[]} families
 * @property {string[]} roles
 * @property {number | null} hands How many, in a match.
 */

/**
 * @typedef {object} Seat
 * @property {string} name
 * @property {string} note Its team, or its points so far.
 * @property {number} size
 * @property {number} score
 * @property {string[] | null} hand
 * @property {string[] | null} families
 */

/**
 * @typedef {object} Scene The table as it lies.
 * @property {number | null} viewer
 * @property {Seat[]} seats
 * @property {number | null} mover
 * @property {number | null} pile
 * @property {string[]} rows
 * @property {number} hand_number
 */

/**
 * @typedef {object} Result
 * @property {string} headline
 * @property {string} why
 * @property {{place: number, name: string, seats: number[], score: string}[]} standings
 */

/**
 * @typedef {object} GameEvent
 * @property {string} type
 * @property {number} seat
 * @property {number} turn How many moves had been made.
 * @property {[seat: number, words: string][]} talk
 * @property {number} [target]
 * @property {string} [card]
 * @property {string} [family]
 * @property {boolean} [given]
 * @property {Result} [result] On a deal: how the hand before it ended.
 */

/** @typedef {{type?: string, card?: string, target?: number, family?: string}} Move Whole, or half chosen. */

/** @typedef {{move: Move, words: string, why: string, turn: number}} Hint */

/**
 * @typedef {object} Progress
 * @property {number} turn
 * @property {number} seen
 * @property {GameEvent[]} events
 * @property {Move[]} moves
 * @property {Result | null} result
 */

/** @typedef {Scene & Progress} State */

/**
 * @typedef {object} Offer The person's turn, as far as they have chosen.
 * @property {string} prompt
 * @property {HTMLElement[]} hand
 * @property {HTMLElement[]} choices
 */

/**
 * @typedef {object} Chooser
 * @property {Move} chosen
 * @property {(part: Move) => void} choose
 * @property {(move: Move) => void} play
 */

/**
 * @typedef {object} RuleSet
 * @property {(cards: string[]) => HTMLElement[]} hand The person's own.
 * @property {(cards: string[]) => HTMLElement[]} openHand Another seat's, small.
 * @property {(seat: Seat) => HTMLElement[]} winnings
 * @property {(scene: Scene) => HTMLElement[]} spread What lies in the middle.
 * @property {(event: GameEvent) => HTMLElement[]} shown The cards held up at an event.
 * @property {(event: GameEvent) => Flight | null} flight
 * @property {(scene: Scene, event: GameEvent) => void} moveCards Between two scenes from the server.
 * @property {(state: State, chooser: Chooser) => Offer} offer
 */

/** @typedef {{card: HTMLElement, from: Element | null, to: Element | null}} Flight */

export {};

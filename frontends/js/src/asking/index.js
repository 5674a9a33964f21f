// Happy Families and 7 Familles.
import { KINDS } from "../generated.js";

export * from "./options.js";
export * from "./strict.js";
export * from "./table.js";

export const moveType = "ask";
export const forcedMove = "draw";
export const kinds = { ask: KINDS.hit, draw: KINDS.draw, family: KINDS.family, foul: KINDS.foul };
export const standIns = { pass: KINDS.foul };
/** @type {["laid", "pile"]} */
export const snapshotKeys = ["laid", "pile"];

// Sevens.
import { KINDS } from "../generated.js";

export * from "./options.js";
export * from "./strict.js";
export * from "./table.js";

export const moveType = "play";
export const forcedMove = "pass";
export const kinds = { play: KINDS.play, pass: KINDS.knock };
export const standIns = {};
/** @type {["table", "lead"]} */
export const snapshotKeys = ["table", "lead"];
export const mayRecur = () => false;

// How fast the game is shown, and when it waits.

import { byId, fieldById, loadSetting, saveSetting } from "./dom.js";

const LOOK_AGAIN_MS = 100;

/** @param {number} ms @param {AbortSignal} [signal] */
export async function sleep(ms, signal) {
  if (ms > 0) await new Promise((resolve) => setTimeout(resolve, ms));
  signal?.throwIfAborted();
}

/** A beat is the time allowed for reading one line that a player says. */
export const beatMs = () => Number(fieldById("pace").value);

/** Stored in `history.state`, so that a pause survives a reload. @param {boolean} paused */
export function setPaused(paused) {
  history.replaceState({ paused }, "");
  offerPause(true);
}

/** @param {boolean} offered False while no game is running. */
export function offerPause(offered) {
  const paused = offered && history.state?.paused;
  fieldById("pause").disabled = !offered;
  byId("paused").hidden = !paused;
  byId("pause").textContent = paused ? "Resume" : "Pause";
}

/**
 * Waits for some beats, and then while the game is paused, hidden or behind a dialog.
 * @param {number} beats
 * @param {AbortSignal} signal
 */
export async function wait(beats, signal) {
  await sleep(beats * beatMs(), signal);
  while (!byId("paused").hidden || document.hidden || document.querySelector("dialog[open]")) {
    await sleep(LOOK_AGAIN_MS, signal);
  }
}

export function preparePace() {
  const pace = fieldById("pace");
  const usual = pace.value;
  pace.value = `${loadSetting("pace")}`;
  pace.value ||= usual;
  pace.onchange = () => saveSetting("pace", beatMs());
  byId("pause").onclick = () => setPaused(Boolean(byId("paused").hidden));
}

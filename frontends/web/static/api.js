// Talking to the server.

import { byId } from "./dom.js";
import { sleep } from "./pace.js";

const RETRY_MS = 1000;
/** A phone that has lost its signal gets no error, only silence. */
const SILENCE_MS = 10_000;

/** The server understood, and said no. Any other failure may pass. */
export class Refusal extends Error {
  /** @param {string} reason @param {number} status */
  constructor(reason, status) {
    super(reason);
    this.status = status;
  }
}

/**
 * One try.
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function request(path, body, signal) {
  const post = body && {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(path, { ...post, signal, cache: "no-store" });
  const answer = await response.json();
  signal?.throwIfAborted();
  if (response.ok) return answer;
  const passing = response.status === 429 || response.status >= 500;
  throw passing ? new Error(answer.error) : new Refusal(answer.error, response.status);
}

/**
 * Tries until the server answers, and says so meanwhile.
 * @type {typeof request}
 */
export async function insist(path, body, signal) {
  const silence = setTimeout(() => (byId("offline").hidden = false), SILENCE_MS);
  try {
    for (;;) {
      try {
        return await request(path, body, signal);
      } catch (error) {
        if (error instanceof Refusal || signal?.aborted) throw error;
        byId("offline").hidden = false;
        await sleep(RETRY_MS, signal);
      }
    }
  } finally {
    clearTimeout(silence);
    byId("offline").hidden = true;
  }
}

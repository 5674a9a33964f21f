// Talking to the server.

import { byId, setText } from "./dom.js";
import { sleep } from "./pace.js";

const RETRY_MS = 1000;
/** This delay gives the player time to read why the last attempt failed. */
const SLOW_RETRY_MS = 3000;
/** A phone that has lost its signal gets no error, so requests need a timeout. */
const TIMEOUT_MS = 10_000;

/** The server refused the request. Any other failure may be temporary. */
export class Refusal extends Error {
  /** @param {string} reason @param {number} status */
  constructor(reason, status) {
    super(reason);
    this.status = status;
  }
}

/** The server answered that it is busy or has failed. */
class ServerFault extends Error {}

/** @param {string} id */
export const tablePath = (id) => `table-api/tables/${encodeURIComponent(id)}`;

/**
 * Makes one attempt, with a timeout.
 * @param {string} path
 * @param {object} [body]
 * @param {number} [ms]
 */
export async function fetchText(path, body, ms = TIMEOUT_MS) {
  const post = body && {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const signal = AbortSignal.timeout(ms);
  const response = await fetch(path, { ...post, signal, cache: "no-store" });
  if (response.ok) return response.text();
  const { status } = response;
  const { error = `the server answered with error ${status}` } = await response
    .json()
    .catch(() => ({}));
  throw status === 429 || status >= 500 ? new ServerFault(error) : new Refusal(error, status);
}

/** @type {(path: string, body?: object, ms?: number) => Promise<any>} */
export const request = async (path, body, ms) => JSON.parse(await fetchText(path, body, ms));

/**
 * Retries until the server answers, and shows a banner meanwhile. A timeout doubles the time limit.
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<any>}
 */
export async function insist(path, body, signal) {
  try {
    for (let ms = TIMEOUT_MS; ;) {
      try {
        return await request(path, body, ms).finally(() => signal?.throwIfAborted());
      } catch (error) {
        if (error instanceof Refusal || signal?.aborted) throw error;
        if (error instanceof DOMException) ms *= 2;
        setText("offline", `The game is safe and will go on by itself, but ${reasonOf(error)}.`);
        byId("offline").hidden = false;
        await sleep(RETRY_MS, signal);
      }
    }
  } finally {
    byId("offline").hidden = true;
  }
}

/**
 * Retries later unless the server refused, so that an error message clears once its cause is gone.
 * @param {unknown} error
 * @param {() => void} again
 */
export const retryLater = (error, again) =>
  error instanceof Refusal || setTimeout(again, SLOW_RETRY_MS);

/** Why a request failed, for the player. @param {unknown} error */
export const reasonOf = (error) =>
  error instanceof Refusal || error instanceof ServerFault
    ? error.message
    : "the server cannot be reached just now";

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";

import { LEVELS, ParlourError, PositionError, load } from "parlour-bots";

import { observe } from "../src/observation.js";
import { readPosition } from "../src/positions/read.js";

const file = (path) => readFileSync(new URL(path, import.meta.url));
const { encoding, history_length, vectors } = JSON.parse(file("vectors.json"));
const sevens = vectors.find(({ position }) => position.game === "sevens").position;
const happy = vectors[0].position;

test("each vector gives its observation and its legal actions", () => {
  assert.ok(vectors.length > 30);
  for (const { position, observation, legal } of vectors) {
    const { view, actions } = readPosition(position);
    const seen = observe(view, encoding, history_length);
    assert.deepEqual(actions, legal);
    assert.equal(seen.length, observation.length);
    assert.ok(observation.every((number, index) => Math.abs(number - seen[index]) < 1e-6));
  }
});

test("each impossible position is refused, at the event at fault", () => {
  for (const { position, changes } of JSON.parse(file("refusals.json"))) {
    assert.ok(readPosition(position).actions.length);
    for (const { fault, event, ...change } of changes) {
      const read = () => readPosition({ ...position, ...change });
      assert.throws(read, { name: "PositionError", ...(event >= 0 && { event }) }, fault);
    }
  }
});

test("a seat with no card to name draws only from a pile", async () => {
  const bot = await load("sept_familles");
  const position = { game: "sept_familles", strict: false, seat: 0, hand: [] };
  const moves = await Promise.all([0, 1].map((pile) => bot.move({ ...position, pile })));
  assert.deepEqual(moves, [{ type: "pass" }, { type: "draw" }]);
});

test("a seed fixes a level's moves, and calls may overlap", async () => {
  const moves = async (seed) => {
    const bot = await load("Happy Families", { policy: LEVELS[0], seed, temperature: 9 });
    return Promise.all(Array.from({ length: 12 }, () => bot.move(happy)));
  };
  const [first, same, other] = await Promise.all([1, 1, 2].map(moves));
  assert.deepEqual(first, same);
  assert.notDeepEqual(first, other);
});

test("an app gets its own move back", async () => {
  const [bot, id] = [await load("sevens"), { own: "object" }];
  const position = { game: "sevens", strict: false, seat: 0, hand: ["♥8"], table: ["hearts-7"] };
  const allowed = [{ type: "pass" }, { type: "play", card: "H8", id }];
  const { move, allowed_index } = await bot.advise({ ...position, allowed });
  assert.deepEqual([move, allowed_index], [{ type: "play", card: "8H", id }, 1]);
  assert.equal(move.id, id);
});

test("a position may be JSON text, and is left as it was", async () => {
  const bot = await load("sevens");
  const given = { ...sevens, strict: false, pile: 3 };
  const before = structuredClone(given);
  assert.deepEqual(await bot.advise(given), await bot.advise(`\ufeff${JSON.stringify(given)}`));
  assert.deepEqual(given, before);
});

test("bad arguments to load are named", async () => {
  const weights = file("../weights/grandmaster_sevens.onnx");
  for (const [game, options, message] of [
    ["snap", {}, /unknown game "snap"/],
    ["sevens", { policy: "search" }, /choose from grandmaster, beginner/],
    ["sevens", { policy: "constructor" }, /unknown policy/],
    ["sevens", "beginner", /options must be a plain object, not "beginner"/],
    ["sevens", new ArrayBuffer(9), /options must be a plain object/],
    ["sevens", { level: "beginner" }, /"level": choose from policy/],
    ["sevens", { seed: -1 }, /seed must be/],
    ["sevens", { temperature: NaN }, /temperature/],
    ["sevens", { policy: new Uint8Array([255, 255, 1]) }, /not a Parlour policy file/],
    ["sevens", { policy: weights.subarray(0, 5000) }, /cut short/],
    ["sevens", { weights: 7 }, /weights must be an address/],
    ["sevens", { weights: "nowhere.onnx" }, /cannot read the weights at nowhere.onnx/],
    ["sevens", { weights: import.meta.url }, /not a Parlour policy file.*`weights`/],
    ["sevens", { policy: weights, weights: "other.onnx" }, /not a policy of your own/],
    ["happy_families", { policy: weights }, /is for "sevens"/],
  ]) {
    await assert.rejects(load(game, options), { name: "ParlourError", message });
  }
  await assert.rejects((await load("sevens")).move(happy), ParlourError);
});

test("any value in any key gets a move or a clear error", async () => {
  const values = [null, true, -1, 0.5, 99, "", "7H", [], [null], [[]], ["x"], {}, { a: 1 }];
  const keys = [
    ...Object.keys(happy),
    "sizes",
    "laid",
    "pile",
    "table",
    "lead",
    "totals",
    "allowed",
  ];
  const options = ["families", "roles", "hand_size", "ranks", "start", "suits", "__proto__"];
  for (const base of [happy, sevens]) {
    const bot = await load(base.game);
    for (const value of values) {
      const changes = [
        ...keys.map((key) => ({ [key]: value })),
        ...options.map((key) => ({ rules: { [key]: value } })),
        ...["type", "seat", "card"].map((key) => ({
          events: [{ ...base.events[0], [key]: value }],
        })),
      ];
      for (const change of changes) {
        for (const strict of [true, false]) {
          const answer = await bot.move({ ...base, strict, ...change }).catch((error) => error);
          assert.ok(answer.type || answer instanceof PositionError, answer.stack);
        }
      }
    }
  }
});

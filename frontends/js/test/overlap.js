// Whether a bot and an app's own session of the Sevens weights answer alike alone and together.
const WIDTH = 697; // Of an observation at four players.
const POSITION = {
  game: "sevens",
  strict: false,
  seat: 0,
  hand: ["6H", "8H", "7S", "KS"],
  table: ["7H"],
};

export async function overlap({ InferenceSession, Tensor }, model, bot) {
  const session = await InferenceSession.create(model);
  const observation = new Tensor(new Float32Array(WIDTH), [1, WIDTH]);
  const deck = new Tensor(new Float32Array(52), [4, 13]);
  const own = async () => [...(await session.run({ observation, deck })).logits.data];
  const after = async (ticks, work) => {
    for (let tick = 0; tick < ticks; tick++) await null;
    return work();
  };
  const advise = () => bot.advise(POSITION);
  const alone = JSON.stringify([await advise(), await own()]);
  for (let lead = -10; lead < 10; lead++) {
    const together = await Promise.all([after(lead, advise), after(-lead, own)]);
    if (JSON.stringify(together) !== alone) return false;
  }
  return true;
}

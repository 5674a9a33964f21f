// Answers the requests of tests/parity.py, in Node or in a browser.
export async function answer({ load }, requests, files) {
  const bots = new Map();
  const answers = [];
  for (const { game, policy, position } of requests) {
    const key = `${game} ${policy}`;
    const bytes = files[policy] && new Uint8Array(files[policy]);
    if (!bots.has(key)) bots.set(key, await load(game, { policy: bytes ?? policy, seed: 0 }));
    const started = performance.now();
    const advice = await bots
      .get(key)
      .advise(position)
      .catch(({ name, message, event }) => ({ error: `${name}: ${message}`, event }));
    answers.push({ ...advice, milliseconds: performance.now() - started });
  }
  return answers;
}

// Asks a running `parlour serve` for a move: node client.mjs [http://127.0.0.1:8000/]
const server = process.argv[2] ?? "http://127.0.0.1:8000/";

async function move(position, policy = "champion") {
  const response = await fetch(new URL("v1/move", server), {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ position, policy }),
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer.move;
}

const position = {
  game: "sevens",
  players: 4,
  dealer: 0,
  seat: 1,
  hand: ["8H", "9H", "KH", "2D", "7D", "QD", "AC", "3C", "7C", "4S", "5S", "JS", "KS"],
  events: [{ type: "play", seat: 0, card: "7H" }],
};
console.log(JSON.stringify(await move(position)));

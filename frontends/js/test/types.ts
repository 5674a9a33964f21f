// What the types must take and refuse. `npm run lint` compiles this, and nothing runs it.
import { load } from "parlour-bots";

declare const saved: { game: string; rules: Record<string, unknown> };

const bot = await load("sevens", { policy: "easy" });
await (await load(saved.game)).move({ ...saved, seat: 0, hand: [] });

// @ts-expect-error
await load("snap");
// @ts-expect-error
await load("sevens", "beginner");
// @ts-expect-error
await load("sevens", { level: "beginner" });
// @ts-expect-error
await load("sevens", { policy: "expert" });
// @ts-expect-error
await bot.move({ game: "sevens", rules: { strat: "domino" }, seat: 0, hand: [] });

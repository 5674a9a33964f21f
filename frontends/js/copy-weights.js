// The repository keeps one copy of the weights, and npm packs only what lies in this folder.
import { cpSync, existsSync } from "node:fs";

import { WEIGHTS } from "./src/generated.js";

for (const copy of Object.values(WEIGHTS)) {
  const name = copy().pathname.split("/").pop();
  const original = new URL(`../../policies/weights/${name}`, import.meta.url);
  // Outside a checkout, the copy is all there is.
  if (existsSync(original) || !existsSync(copy())) cpSync(original, copy());
}

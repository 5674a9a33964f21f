// Copies the weights from policies/weights, because npm packs only the files in this folder.
import { cpSync, existsSync } from "node:fs";

import { WEIGHTS } from "./src/generated.js";

for (const copy of Object.values(WEIGHTS)) {
  const name = copy().pathname.split("/").pop();
  const original = new URL(`../../policies/weights/${name}`, import.meta.url);
  // Outside a checkout there is no original, so an existing copy is kept.
  if (existsSync(original) || !existsSync(copy())) cpSync(original, copy());
}

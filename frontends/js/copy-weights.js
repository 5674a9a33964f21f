// The repository keeps one copy of the weights, and npm packs only what lies in this folder.
import { cpSync } from "node:fs";

import { WEIGHTS } from "./src/generated.js";

for (const copy of Object.values(WEIGHTS)) {
  const name = copy().pathname.split("/").pop();
  cpSync(new URL(`../../policies/weights/${name}`, import.meta.url), copy());
}

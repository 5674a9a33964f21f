import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: [".venv*/", "build/", "dist/", "runs/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "prefer-const": "error" } },
  { files: ["frontends/web/**"], languageOptions: { globals: globals.browser } },
  { files: ["examples/**"], languageOptions: { globals: globals.node } },
  {
    files: ["frontends/js/**"],
    languageOptions: { globals: { ...globals.browser, ...globals.node } },
  },
];

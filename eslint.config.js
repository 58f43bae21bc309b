import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";

// These files predate the lint check. Do not add to this list.
const UNCHECKED_FILES = [
  "support_agent/ui/static/js/chat/{composer,conversation,host,main,outbox,page,screen,server,session,thread,verify}.js",
  "support_agent/ui/static/js/dashboard/{desk,drafts,keys,live,main,morph}.js",
  "support_agent/ui/static/js/policy.js",
  "support_agent/ui/static/widget.js",
];

export default defineConfig([
  globalIgnores([".venv*/", ...UNCHECKED_FILES]),
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["support_agent/**/*.js"], languageOptions: { globals: globals.browser } },
]);

"use strict";

const { configs } = require("@eslint/js");
const globals = require("globals");

module.exports = [
  configs.recommended,
  // A page that is opened as a file cannot load a module.
  { languageOptions: { sourceType: "script", globals: globals.browser } },
  { ignores: ["src/**"], languageOptions: { sourceType: "commonjs", globals: globals.node } },
];

"use strict";

const { configs } = require("@eslint/js");
const { browser, node } = require("globals");

module.exports = [
  { ignores: ["target", "out", "fuzz"] },
  configs.recommended,
  { languageOptions: { sourceType: "commonjs", globals: { ...browser, ...node } } },
];

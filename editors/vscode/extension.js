"use strict";

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;

/** @returns {Promise<void>} */
exports.activate = () => {
  const settings = workspace.getConfiguration("llzk");
  /** @type {string[]} */
  const options = settings.get("arguments", []);
  const server = { command: settings.get("path", "llzk"), args: ["lsp", ...options] };
  const documentSelector = ["circom", "llzk"].flatMap((language) =>
    ["file", "untitled"].map((scheme) => ({ language, scheme })),
  );
  client = new LanguageClient("llzk", "LLZK", server, { documentSelector });
  return client.start();
};

/** @returns {Promise<void> | undefined} */
exports.deactivate = () => client?.stop();

// node generate_witness.js MODULE.wasm INPUT.json OUTPUT.wtns
"use strict";

const fs = require("node:fs");
const builder = require("./witness_calculator.js");

/**
 * Reads inputs, with whole numbers of any length. As JavaScript numbers, long ones would be rounded.
 * @param {string} path
 * @returns {import("./witness_calculator.js").Inputs}
 */
function readInputs(path) {
  const text = new TextDecoder().decode(fs.readFileSync(path));
  const quoted = text.replace(/"(?:[^"\\]|\\.)*"|[-+.\w]+/g, (token) => (/^-?\d+$/.test(token) ? `"${token}"` : token));
  try {
    return JSON.parse(quoted, (_, value) => {
      if (typeof value === "number" && !Number.isSafeInteger(value)) return null;
      return value;
    });
  } catch {
    // The engine's own message quotes the file, which holds private values.
    throw new Error(`${path} is not valid JSON`);
  }
}

/**
 * Replaces a file whole or not at all, with one that only its owner can read.
 * @param {string} path
 * @param {Uint8Array} bytes
 */
function writeSecret(path, bytes) {
  const found = fs.statSync(path, { throwIfNoEntry: false });
  if (found && !found.isFile()) return fs.writeFileSync(path, bytes);
  const target = found ? fs.realpathSync(path) : path;
  const temporary = `${target}.${process.pid}.tmp`;
  try {
    fs.writeFileSync(temporary, bytes, { mode: 0o600, flag: "wx" });
    fs.renameSync(temporary, target);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

/** @param {string[]} args */
async function main(args) {
  if (args.length !== 3) throw new Error("usage: node generate_witness.js MODULE.wasm INPUT.json OUTPUT.wtns");
  const [module, input, output] = args;
  const calculator = await builder(fs.readFileSync(module));
  writeSecret(output, await calculator.calculateWTNSBin(readInputs(input)));
}

main(process.argv.slice(2)).catch((/** @type {Error} */ error) => {
  console.error(error.message);
  process.exitCode = 1;
});

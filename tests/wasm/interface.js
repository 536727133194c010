// node interface.js FOLDER: what loaders and test tools rely on, for the module of interface.circom.
"use strict";

const assert = require("node:assert");
const fs = require("node:fs");
const path = require("node:path");

const folder = path.resolve(process.argv[2]);
const code = fs.readFileSync(path.join(folder, "interface.wasm"));

async function main() {
  const imports = WebAssembly.Module.imports(new WebAssembly.Module(code)).map((it) => `${it.module}.${it.name}`);
  assert.deepEqual(imports.sort(), ["runtime.exceptionHandler", "runtime.printErrorMessage", "runtime.writeBufferMessage"]);

  const calculator = await require(path.join(folder, "witness_calculator.js"))(code);
  const { memory, init, setInputSignal } = calculator.instance.exports;
  assert.ok(memory.buffer.byteLength < 2 << 20);
  const line = [{ x: 3, y: [4, 5] }, { x: 6, y: [7, 8] }];
  const output = async (inputs) => (await calculator.calculateWitness(inputs))[1];
  for (const spelling of [{ line }, { line: [3, 4, 5, 6, 7, 8] }, { "line[0]": [3, 4, 5], "line[1].x": "0x6", "line[1].y": [7n, "8"] }]) {
    assert.equal(await output({ key: 2, ...spelling }), 2n * (3n + 8n));
  }
  assert.equal(await output({ key: calculator.prime + 2n, line }), 22n);
  assert.equal(await output([2, [3, 4, 5], [6, 7, 8]]), 22n);
  assert.equal(await output({ key: -1, line }), calculator.prime - 11n);

  await assert.rejects(output({ line }), /^Error: Not all inputs have been set\./);
  await assert.rejects(output({ key: [], line }), /^Error: Not enough values for input signal key/);
  await assert.rejects(output({ key: 2, line, other: 1 }), /^Error: Too many values for input signal other/);
  await assert.rejects(output({ key: 2, line, "line[0].x": 1 }), /Too many signals set/);
  await assert.rejects(output({ line, "line[0].x": 1, key: 2 }), /Signal already set/);
  await assert.rejects(output({ key: "secret", line }), (error) => !/secret/.test(error.message));
  init(0);
  assert.throws(() => setInputSignal(1, 2, 0), /Signal not found/);

  // Each failure is thrown through the module, and must cost it neither stack nor memory.
  const size = memory.buffer.byteLength;
  for (let turn = 0; turn < 80_000; turn++) {
    await assert.rejects(output({ key: 7654321, line }), ({ message }) => {
      assert.match(message, /^Error: Assert Failed\.\n.*interface\.circom:\d+:\d+: in `main\.guard`/);
      return !/7654321/.test(message);
    });
  }
  assert.equal(memory.buffer.byteLength, size);
  assert.equal(await output({ key: 1, line }), 11n);
}

main();

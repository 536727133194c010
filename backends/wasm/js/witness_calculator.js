// Runs a witness module from `llzk build --wasm`, in Node.js or through a bundler. Its interface is
// that of the loader which circom writes.
"use strict";

/**
 * @typedef {bigint | number | string | boolean} Scalar
 * @typedef {Scalar | readonly unknown[] | {[field: string]: unknown}} Value An array or a bus holds values too.
 * @typedef {{[name: string]: Value} | readonly unknown[]} Inputs By name, or all in order.
 */

/**
 * @typedef {object} Exports
 * @property {WebAssembly.Memory} memory
 * @property {() => number} getVersion
 * @property {() => number} getFieldNumLen32
 * @property {() => void} getRawPrime
 * @property {() => number} getSharedRWMemoryStart
 * @property {() => number} getWitnessSize
 * @property {() => number} getWitnessStart
 * @property {() => number} getInputSize
 * @property {(high: number, low: number) => number} getInputSignalSize
 * @property {(sanityCheck: number) => void} init
 * @property {(high: number, low: number, position: number) => void} setInputSignal
 * @property {() => number} getMessageChar
 */

/** The bytes that an element takes in the module's memory, whatever the field. */
const STRIDE = 32;

/**
 * Test tools match the start of these, and of the messages about inputs below.
 * @type {Record<number, string>}
 */
const EXCEPTIONS = {
  1: "Signal not found.",
  2: "Too many signals set.",
  3: "Signal already set.",
  4: "Assert Failed.",
  5: "Not enough memory.",
  6: "Input signal array access exceeds the size.",
};

/**
 * The halves of a name's 64-bit FNV-1a hash, high one first.
 * @param {string} name
 * @returns {[number, number]}
 */
function keyOf(name) {
  let hash = 0xcbf29ce484222325n;
  for (let at = 0; at < name.length; at++) {
    hash = BigInt.asUintN(64, (hash ^ BigInt(name.charCodeAt(at))) * 0x100000001b3n);
  }
  return [Number(hash >> 32n), Number(hash & 0xffffffffn)];
}

/**
 * Each signal in a value with its scalars, where a bus's fields are called `name.field`.
 * @param {string} name
 * @param {unknown} value
 * @returns {Generator<[string, unknown[]]>}
 */
function* signalsOf(name, value) {
  const leaves = [value].flat(/** @type {1} */ (Infinity));
  if (!leaves.some((leaf) => typeof leaf === "object" && leaf !== null)) {
    yield [name, leaves];
  } else if (Array.isArray(value)) {
    for (const [at, element] of value.entries()) yield* signalsOf(`${name}[${at}]`, element);
  } else {
    for (const [field, part] of Object.entries(Object(value))) yield* signalsOf(`${name}.${field}`, part);
  }
}

/**
 * @param {DataView} view
 * @param {number} start
 * @returns {bigint}
 */
function readElement(view, start) {
  let element = 0n;
  for (let at = start + STRIDE - 8; at >= start; at -= 8) {
    // Most wires are small, and this makes no number for their upper words.
    if (element !== 0n || view.getUint32(at) !== 0 || view.getUint32(at + 4) !== 0) {
      element = (element << 64n) | view.getBigUint64(at, true);
    }
  }
  return element;
}

class WitnessCalculator {
  /** @param {WebAssembly.Instance} instance */
  constructor(instance) {
    this.instance = instance;
    this.exports = /** @type {Exports} */ (/** @type {unknown} */ (instance.exports));
    this.version = this.exports.getVersion();
    this.n32 = this.exports.getFieldNumLen32();
    this.witnessSize = this.exports.getWitnessSize();
    this.exports.getRawPrime();
    this.prime = readElement(this.view(), this.exports.getSharedRWMemoryStart());
  }

  /** @returns {number} */
  circom_version() {
    return this.version;
  }

  /**
   * The value of each wire.
   * @param {Inputs} inputs
   * @returns {Promise<bigint[]>}
   */
  async calculateWitness(inputs) {
    const [start, view] = [this.run(inputs), this.view()];
    return Array.from({ length: this.witnessSize }, (_, wire) => readElement(view, start + STRIDE * wire));
  }

  /**
   * The wires one after another, little-endian.
   * @param {Inputs} inputs
   * @returns {Promise<Uint8Array>}
   */
  async calculateBinWitness(inputs) {
    return this.copyWires(this.run(inputs), 0);
  }

  /**
   * The contents of a `.wtns` file.
   * @param {Inputs} inputs
   * @returns {Promise<Uint8Array>}
   */
  async calculateWTNSBin(inputs) {
    const size = 4 * this.n32;
    const prime = Array.from({ length: this.n32 }, (_, at) => Number(BigInt.asUintN(32, this.prime >> BigInt(32 * at))));
    const [magic, version, sections] = [0x736e7477, 2, 2];
    const header = [1, size + 8, 0, size, ...prime, this.witnessSize];
    const words = [magic, version, sections, ...header, 2, size * this.witnessSize, 0];
    const file = this.copyWires(this.run(inputs), 4 * words.length);
    const view = new DataView(file.buffer);
    words.forEach((word, at) => view.setUint32(4 * at, word, true));
    return file;
  }

  /**
   * A view lasts only until the memory grows.
   * @private
   * @returns {DataView}
   */
  view() {
    return new DataView(this.exports.memory.buffer);
  }

  /**
   * Computes a witness, and gives its address.
   * @private
   * @param {Inputs} inputs
   * @returns {number}
   */
  run(inputs) {
    this.exports.init(1);
    let given = 0;
    for (const [input, value] of Array.isArray(inputs) ? Object.entries({ "": inputs }) : Object.entries(inputs ?? {})) {
      for (const [name, scalars] of signalsOf(input, value)) {
        this.setSignal(name, scalars);
        given += scalars.length;
      }
    }
    const wanted = this.exports.getInputSize();
    if (given < wanted) throw new Error(`Not all inputs have been set. There are ${given} of ${wanted}.`);
    return this.exports.getWitnessStart() >>> 0;
  }

  /**
   * @private
   * @param {string} name
   * @param {unknown[]} scalars
   */
  setSignal(name, scalars) {
    const key = keyOf(name);
    const [size, shared] = [this.exports.getInputSignalSize(...key), this.exports.getSharedRWMemoryStart()];
    if (scalars.length !== size) {
      const problem = scalars.length < size ? "Not enough" : "Too many";
      const takes = size === 0 ? "the circuit has no such input" : `it takes ${size}`;
      throw new Error(`${problem} values for input signal ${name}\n(${takes})`);
    }
    scalars.forEach((scalar, position) => {
      const [element, view] = [this.elementOf(name, scalar), this.view()];
      for (let at = 0; at < STRIDE; at += 8) view.setBigUint64(shared + at, element >> BigInt(8 * at), true);
      this.exports.setInputSignal(...key, position);
    });
  }

  /**
   * @private
   * @param {string} name
   * @param {unknown} scalar
   * @returns {bigint}
   */
  elementOf(name, scalar) {
    try {
      const rest = BigInt(/** @type {Scalar} */ (scalar)) % this.prime;
      return rest < 0n ? rest + this.prime : rest;
    } catch {
      // The engine's own message quotes the value, which may be private.
      throw new Error(`A value of input signal ${name} is not an integer`);
    }
  }

  /**
   * Copies the wires into a new array, from `offset` on.
   * @private
   * @param {number} start
   * @param {number} offset
   * @returns {Uint8Array}
   */
  copyWires(start, offset) {
    const size = 4 * this.n32;
    const wires = new Uint8Array(this.exports.memory.buffer, start, STRIDE * this.witnessSize);
    const bytes = new Uint8Array(offset + size * this.witnessSize);
    if (size === STRIDE) {
      bytes.set(wires, offset);
    } else {
      for (let wire = 0; wire < this.witnessSize; wire++) {
        bytes.set(wires.subarray(STRIDE * wire, STRIDE * wire + size), offset + size * wire);
      }
    }
    return bytes;
  }
}

/**
 * @param {BufferSource} code The contents of the `.wasm` file.
 * @returns {Promise<WitnessCalculator>}
 */
module.exports = async function builder(code) {
  let [explanation, line] = ["", ""];
  /** @returns {string} */
  const message = () => {
    let text = "";
    for (let unit; (unit = calculator.exports.getMessageChar()) !== 0; ) text += String.fromCharCode(unit);
    return text;
  };
  const runtime = {
    /** @param {number} code */
    exceptionHandler(code) {
      throw new Error(`Error: ${EXCEPTIONS[code]}\n${code === 4 ? explanation : ""}`);
    },
    printErrorMessage() {
      explanation = message();
    },
    writeBufferMessage() {
      const text = message();
      if (text === "\n") console.log(line);
      line = text === "\n" ? "" : text;
    },
  };
  const { instance } = await WebAssembly.instantiate(code, { runtime });
  const calculator = new WitnessCalculator(instance);
  return calculator;
};

// Makes and verifies a proof with snarkjs, which runs the module that `llzk build --wasm` wrote.
"use strict";

/**
 * @typedef {object} Groth16
 * @property {(inputs: object, wasm: string, zkey: string) => Promise<{proof: object, publicSignals: string[]}>} fullProve
 * @property {(key: object, publicSignals: string[], proof: object) => Promise<boolean>} verify
 */

/** @type {Groth16} */
const groth16 = Reflect.get(window, "snarkjs").groth16;

/**
 * @param {string} status
 * @param {string} details
 */
function show(status, details) {
  document.querySelector("#status")?.replaceChildren(status);
  document.querySelector("#details")?.replaceChildren(details);
}

/** @param {FormData} factors */
async function prove(factors) {
  show("Proving…", "");
  const { proof, publicSignals } = await groth16.fullProve(Object.fromEntries(factors), "web_js/web.wasm", "web.zkey");
  const key = await (await fetch("key.json")).json();
  const verifies = await groth16.verify(key, publicSignals, proof);
  show(verifies ? `Verified: ${publicSignals[0]} is composite.` : "The proof does not verify.", JSON.stringify(proof, null, 1));
}

const form = document.forms[0];
form.addEventListener("submit", (event) => {
  event.preventDefault();
  prove(new FormData(form)).catch((error) => show("There is no proof for these factors.", String(error)));
});

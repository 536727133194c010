/* Generated from src/lib.rs by cbindgen. */

#ifndef LLZK_H
#define LLZK_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

/**
 * Why a call failed.
 */
typedef struct LlzkError LlzkError;

/**
 * A witness program. Any number of threads may use one at once.
 */
typedef struct LlzkProgram LlzkProgram;

/**
 * The contents of a `.wtns` file, and what the circuit logged.
 */
typedef struct LlzkWitness LlzkWitness;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * Loads the contents of a `.wgen` file. Returns null, or an error to free.
 *
 * # Safety
 * `bytes` has `size` bytes, which are not needed afterwards, and `program` can be written.
 */
struct LlzkError *llzk_program_load(const uint8_t *bytes,
                                    size_t size,
                                    struct LlzkProgram **program);

/**
 * Computes the witness for the contents of an input file, and checks every constraint. Returns
 * null, or an error to free.
 *
 * # Safety
 * `json` has `size` bytes, and `witness` can be written.
 */
struct LlzkError *llzk_witness_compute(const struct LlzkProgram *program,
                                       const uint8_t *json,
                                       size_t size,
                                       struct LlzkWitness **witness);

/**
 * The contents of the `.wtns` file, which last until the witness is freed.
 */
const uint8_t *llzk_witness_bytes(const struct LlzkWitness *witness);

/**
 * How many bytes those are.
 */
size_t llzk_witness_size(const struct LlzkWitness *witness);

/**
 * The lines that the circuit logged, in UTF-8. They last until the witness is freed.
 */
const char *llzk_witness_log(const struct LlzkWitness *witness);

/**
 * The message, in UTF-8. It holds no witness value, and lasts until the error is freed.
 */
const char *llzk_error_text(const struct LlzkError *error);

/**
 * Frees a program that no thread is using. Null is ignored.
 */
void llzk_program_free(struct LlzkProgram *program);

/**
 * Clears and frees a witness. Null is ignored.
 */
void llzk_witness_free(struct LlzkWitness *witness);

/**
 * Frees an error. Null is ignored.
 */
void llzk_error_free(struct LlzkError *error);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* LLZK_H */

/* example PROGRAM.wgen INPUT.json OUTPUT.wtns: computes a witness on four threads that share the
 * program, and writes it if they agree. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "llzk.h"

enum { THREADS = 4, MOST_BYTES = 1 << 20 };

typedef struct {
  uint8_t bytes[MOST_BYTES];
  size_t size;
} File;

static File wgen, json;
static LlzkProgram *program;

static void load(const char *path, File *file) {
  FILE *stream = fopen(path, "rb");
  if (!stream) exit(2);
  file->size = fread(file->bytes, 1, MOST_BYTES, stream);
  fclose(stream);
}

static void require(LlzkError *error) {
  if (!error) return;
  fprintf(stderr, "%s\n", llzk_error_text(error));
  llzk_error_free(error);
  exit(1);
}

static void *compute(void *witness) {
  return llzk_witness_compute(program, json.bytes, json.size, witness);
}

int main(int count, char **args) {
  if (count != 4) return 2;
  load(args[1], &wgen);
  load(args[2], &json);
  require(llzk_program_load(wgen.bytes, wgen.size, &program));

  pthread_t threads[THREADS];
  LlzkWitness *witnesses[THREADS];
  void *errors[THREADS];
  for (int at = 0; at < THREADS; at++) pthread_create(&threads[at], NULL, compute, &witnesses[at]);
  for (int at = 0; at < THREADS; at++) pthread_join(threads[at], &errors[at]);
  for (int at = 0; at < THREADS; at++) require(errors[at]);

  size_t size = llzk_witness_size(witnesses[0]);
  for (int at = 1; at < THREADS; at++) {
    if (memcmp(llzk_witness_bytes(witnesses[at]), llzk_witness_bytes(witnesses[0]), size)) return 3;
  }
  FILE *output = fopen(args[3], "wb");
  if (!output || fwrite(llzk_witness_bytes(witnesses[0]), 1, size, output) != size || fclose(output)) return 2;
  for (int at = 0; at < THREADS; at++) llzk_witness_free(witnesses[at]);
  llzk_program_free(program);
}

/* Loads the collection that its argument's options describe, and prints that and its first dataset. */
#include <stdio.h>
#include <stdlib.h>

#include "fxt.h"

static void expect(fxt_status wanted, fxt_status status) {
  if (status == wanted) return;
  fprintf(stderr, "status %d: %s\n", status, fxt_last_error());
  exit(1);
}

static void print(char* json) {
  puts(json);
  fxt_free(json);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  fxt_handle job, collection, first, none;
  char* json;
  expect(FXT_OK, fxt_load_many(argv[1], NULL, &job));
  expect(FXT_OK, fxt_job_wait(job, -1));
  expect(FXT_OK, fxt_job_take_handle(job, &collection));
  expect(FXT_OK, fxt_release(job));
  expect(FXT_OK, fxt_collection_info(collection, &json));
  print(json);

  expect(FXT_OK, fxt_collection_take(collection, 0, &first));
  expect(FXT_MISUSE, fxt_collection_take(collection, 0, &none));
  expect(FXT_MISUSE, fxt_collection_take(collection, SIZE_MAX, &none));
  expect(FXT_OK, fxt_release(collection)); /* the dataset that was taken outlives it */
  expect(FXT_OK, fxt_dataset_info(first, &json));
  print(json);
  expect(FXT_OK, fxt_release(first));
  return 0;
}

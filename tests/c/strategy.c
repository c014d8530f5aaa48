/* Runs the options that it is given over a synthetic market, and prints each backtest's P&L, or else the error. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fxt.h"

static void check(fxt_status status) {
  if (status == FXT_OK) return;
  printf("%s: %s\n", status == FXT_SETTING_ERROR ? "setting" : "other", fxt_last_error());
  exit(1);
}

static fxt_handle handle_from(fxt_handle job) {
  fxt_handle output;
  check(fxt_job_wait(job, -1));
  check(fxt_job_take_handle(job, &output));
  return output;
}

int main(int argc, char** argv) {
  fxt_handle job;
  struct ArrowSchema schema;
  struct ArrowArray table;
  if (argc != 3) return 2;
  check(fxt_synthetic(argv[1], &job));
  check(fxt_backtest(handle_from(job), argv[2], NULL, 0, &job));
  check(fxt_result_table(handle_from(job), "{\"table\": \"summary\"}", &job));
  check(fxt_job_wait(job, -1));
  check(fxt_job_take_table(job, &schema, &table));
  for (int64_t c = 0; c < schema.n_children; c++) {
    if (strcmp(schema.children[c]->name, "total_pnl_usd") != 0) continue;
    const double* profits = table.children[c]->buffers[1];
    for (int64_t row = 0; row < table.length; row++) printf("%.17g\n", profits[row]);
  }
  return 0;
}

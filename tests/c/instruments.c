/* Backtests two synthetic markets with its argument's options, and prints each one's P&L, or else the error. */
#include <stdio.h>
#include <stdlib.h>

#include "fxt.h"

static void expect(fxt_status wanted, fxt_status status) {
  if (status == wanted) return;
  printf("status %d: %s\n", status, fxt_last_error());
  exit(0);
}

static fxt_handle output_of(fxt_handle job) {
  fxt_handle output;
  expect(FXT_OK, fxt_job_wait(job, -1));
  expect(FXT_OK, fxt_job_take_handle(job, &output));
  expect(FXT_OK, fxt_release(job));
  return output;
}

static fxt_handle synthetic(const char* options) {
  fxt_handle job;
  expect(FXT_OK, fxt_synthetic(options, &job));
  return output_of(job);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  fxt_instrument both[] = {{"a", synthetic("{\"events\": 5000}")}, {"b", synthetic("{\"events\": 5000, \"seed\": 1}")}};
  fxt_instrument twice[] = {both[0], both[0]}, stale[] = {both[0], {"b", 0}}, nameless[] = {{NULL, both[0].dataset}};
  fxt_handle job;
  expect(FXT_MISUSE, fxt_backtest_many(NULL, 2, argv[1], NULL, 0, &job));
  expect(FXT_MISUSE, fxt_backtest_many(stale, 2, argv[1], NULL, 0, &job));
  expect(FXT_SETTING_ERROR, fxt_backtest_many(both, 0, argv[1], NULL, 0, &job));
  expect(FXT_SETTING_ERROR, fxt_backtest_many(twice, 2, argv[1], NULL, 0, &job));
  expect(FXT_SETTING_ERROR, fxt_simulate_many(nameless, 1, NULL, NULL, 0, &job));

  expect(FXT_OK, fxt_backtest_many(both, 2, argv[1], NULL, 0, &job));
  for (int k = 0; k < 2; k++) expect(FXT_OK, fxt_release(both[k].dataset)); /* the job keeps them alive */
  fxt_handle result = output_of(job);

  struct ArrowSchema schema;
  struct ArrowArray table;
  expect(FXT_OK, fxt_result_table(result, "{\"table\": \"by_instrument\"}", &job));
  expect(FXT_OK, fxt_job_wait(job, -1));
  expect(FXT_OK, fxt_job_take_table(job, &schema, &table));
  const double* pnl = table.children[1]->buffers[1];
  printf("%s %.17g %.17g\n", schema.children[1]->name, pnl[0], pnl[1]);
  table.release(&table);
  schema.release(&schema);
  expect(FXT_OK, fxt_release(job));
  expect(FXT_OK, fxt_release(result));
  return 0;
}

/* Takes the options of a session and of two environments. Prints a market order's fill, and each episode's rewards. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "fxt.h"

/* As in dlpack.h. */
typedef struct {
  void* data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
} DLTensor;

static void check(fxt_status status) {
  if (status == FXT_OK) return;
  fputs(fxt_last_error(), stderr);
  exit(1);
}

static fxt_handle handle_from(fxt_handle job) {
  fxt_handle output;
  check(fxt_job_wait(job, -1));
  check(fxt_job_take_handle(job, &output));
  check(fxt_release(job));
  return output;
}

static void sell(fxt_handle session) {
  const fxt_request request = {"new", "sell", NULL, 0, 2, NAN, NAN};
  int64_t id, second;
  fxt_clock clock;
  fxt_fill fill;
  size_t count;
  check(fxt_duration("1s", &second));
  check(fxt_session_send(session, &request, &id));
  check(fxt_session_elapse(session, second, &clock));
  check(fxt_session_fills(session, &fill, 1, &count));
  if (count == 1 && fill.order_id == id && !clock.is_over) printf("%d %.17g\n", (int)fill.lots, fill.price);
}

static void play(fxt_handle env) {
  enum { CPU = 1, INTEGER = 0, REWARDS = 1 };
  int32_t choices[2][2] = {{0, 0}, {1, 0}};
  int64_t shape[] = {2, 2};
  const DLTensor actions = {choices, CPU, 0, 2, INTEGER, 32, 1, shape, NULL, 0};
  const uint64_t seed = 7;
  double sums[2] = {0, 0};
  fxt_handle tensor;
  void* managed;
  check(fxt_env_tensor(env, REWARDS, &tensor));
  check(fxt_tensor_export(tensor, 0, &managed));
  const double* rewards = ((DLTensor*)managed)->data;
  check(fxt_env_reset(env, &seed, NULL, 0));
  for (int step = 0; step < 40; step++) {
    check(fxt_env_step(env, &actions, 0));
    sums[0] += rewards[0], sums[1] += rewards[1];
  }
  printf("%.17g %.17g\n", sums[0], sums[1]);
}

int main(int argc, char** argv) {
  fxt_handle job;
  if (argc != 3) return 2;
  check(fxt_synthetic("{\"events\": 20000}", &job));
  const fxt_handle data = handle_from(job);
  check(fxt_session(data, argv[1], NULL, 0, &job));
  sell(handle_from(job));
  check(fxt_env(data, argv[2], NULL, 0, &job));
  play(handle_from(job));
  return 0;
}

/* The library's entry points. The Go runtime's threads do not survive fork(), so a child that entered Go would hang:
 * every way in is checked here first. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "_cgo_export.h"
#include "bridge.h"

bool forked;
static pthread_key_t last_error;

static void note_fork(void) { forked = true; }

__attribute__((constructor)) static void start(void) {
  pthread_key_create(&last_error, free);
  pthread_atfork(NULL, NULL, note_fork);
}

void set_last_error(char* message) {
  free(pthread_getspecific(last_error));
  pthread_setspecific(last_error, message);
}

const char* fxt_last_error(void) {
  if (forked) {
    return "fxt cannot be used in a forked process; start workers with spawn, as in "
           "multiprocessing.get_context(\"spawn\"), or use threads";
  }
  const char* message = pthread_getspecific(last_error);
  return message ? message : "";
}

const char* library_path(void) {
  Dl_info library = {.dli_fname = ""};
  dladdr(&forked, &library);
  return library.dli_fname;
}

int32_t fxt_abi_version(void) { return FXT_ABI_VERSION; }

void fxt_free(char* text) { free(text); }

/* Arrow's exporter gives all arrays one release callback, and all schemas another. A consumer may move a child out
 * and release it alone, so children are guarded too. */
static void (*_Atomic release_array_in_go)(struct ArrowArray*);
static void (*_Atomic release_schema_in_go)(struct ArrowSchema*);

#define DEFINE_GUARD(Type, kind)                                                    \
  static void release_##kind(struct Type* node) {                                   \
    if (!forked) release_##kind##_in_go(node);                                      \
    node->release = NULL;                                                           \
  }                                                                                 \
  static void guard_##kind(struct Type* node) {                                     \
    release_##kind##_in_go = node->release;                                         \
    node->release = release_##kind;                                                 \
    for (int64_t i = 0; i < node->n_children; i++) guard_##kind(node->children[i]); \
    if (node->dictionary) guard_##kind(node->dictionary);                           \
  }

DEFINE_GUARD(ArrowArray, array)
DEFINE_GUARD(ArrowSchema, schema)

void guard_table(struct ArrowSchema* schema, struct ArrowArray* array) {
  guard_schema(schema);
  guard_array(array);
}

/* The casts below only drop const, which cgo's prototypes cannot express. */

fxt_status fxt_release(fxt_handle handle) { return IN_GO(goRelease(handle)); }

fxt_status fxt_job_wait(fxt_handle job, int64_t timeout_ms) { return IN_GO(goJobWait(job, timeout_ms)); }

fxt_status fxt_job_progress(fxt_handle job, char** json) { return IN_GO(goJobProgress(job, json)); }

fxt_status fxt_job_cancel(fxt_handle job) { return IN_GO(goJobCancel(job)); }

fxt_status fxt_job_take_handle(fxt_handle job, fxt_handle* handle) { return IN_GO(goJobTakeHandle(job, handle)); }

fxt_status fxt_job_take_table(fxt_handle job, struct ArrowSchema* schema, struct ArrowArray* array) {
  return IN_GO(goJobTakeTable(job, schema, array));
}

fxt_status fxt_job_take_json(fxt_handle job, char** json) { return IN_GO(goJobTakeJSON(job, json)); }

fxt_status fxt_load(const char* options, struct ArrowArrayStream* table, fxt_handle* job) {
  return IN_GO(goLoad((char*)options, table, job));
}

fxt_status fxt_load_many(const char* options, struct ArrowArrayStream* table, fxt_handle* job) {
  return IN_GO(goLoadMany((char*)options, table, job));
}

fxt_status fxt_collection_info(fxt_handle collection, char** json) { return IN_GO(goCollectionInfo(collection, json)); }

fxt_status fxt_collection_take(fxt_handle collection, size_t index, fxt_handle* dataset) {
  return IN_GO(goCollectionTake(collection, index, dataset));
}

fxt_status fxt_synthetic(const char* options, fxt_handle* job) { return IN_GO(goSynthetic((char*)options, job)); }

fxt_status fxt_dataset_info(fxt_handle dataset, char** json) { return IN_GO(goDatasetInfo(dataset, json)); }

fxt_status fxt_dataset_between(fxt_handle dataset, const char* start, const char* end, fxt_handle* view) {
  return IN_GO(goDatasetBetween(dataset, (char*)start, (char*)end, view));
}

fxt_status fxt_dataset_split(fxt_handle dataset, double fraction, fxt_handle* first, fxt_handle* second) {
  return IN_GO(goDatasetSplit(dataset, fraction, first, second));
}

fxt_status fxt_dataset_table(fxt_handle dataset, const char* options, fxt_handle* job) {
  return IN_GO(goDatasetTable(dataset, (char*)options, job));
}

fxt_status fxt_dataset_upload(fxt_handle dataset, const char* device, fxt_handle* job) {
  return IN_GO(goDatasetUpload(dataset, (char*)device, job));
}

fxt_status fxt_settings(char** json) { return IN_GO(goSettings(json)); }

fxt_status fxt_settings_check(const char* settings) { return IN_GO(goSettingsCheck((char*)settings)); }

fxt_status fxt_backtest(fxt_handle dataset, const char* options, const fxt_input* inputs, size_t n_inputs,
                        fxt_handle* job) {
  return IN_GO(goBacktest(dataset, (char*)options, (fxt_input*)inputs, n_inputs, job));
}

fxt_status fxt_simulate(fxt_handle dataset, const char* options, const fxt_input* inputs, size_t n_inputs,
                        fxt_handle* job) {
  return IN_GO(goSimulate(dataset, (char*)options, (fxt_input*)inputs, n_inputs, job));
}

fxt_status fxt_backtest_many(const fxt_instrument* instruments, size_t n_instruments, const char* options,
                             const fxt_input* inputs, size_t n_inputs, fxt_handle* job) {
  return IN_GO(
      goBacktestMany((fxt_instrument*)instruments, n_instruments, (char*)options, (fxt_input*)inputs, n_inputs, job));
}

fxt_status fxt_simulate_many(const fxt_instrument* instruments, size_t n_instruments, const char* options,
                             const fxt_input* inputs, size_t n_inputs, fxt_handle* job) {
  return IN_GO(
      goSimulateMany((fxt_instrument*)instruments, n_instruments, (char*)options, (fxt_input*)inputs, n_inputs, job));
}

fxt_status fxt_result_info(fxt_handle result, char** json) { return IN_GO(goResultInfo(result, json)); }

fxt_status fxt_result_settings(fxt_handle result, int64_t row, char** json) {
  return IN_GO(goResultSettings(result, row, json));
}

fxt_status fxt_result_table(fxt_handle result, const char* options, fxt_handle* job) {
  return IN_GO(goResultTable(result, (char*)options, job));
}

fxt_status fxt_result_best(fxt_handle result, const char* options, fxt_handle* job) {
  return IN_GO(goResultBest(result, (char*)options, job));
}

fxt_status fxt_result_write(fxt_handle result, const char* options, fxt_handle* job) {
  return IN_GO(goResultWrite(result, (char*)options, job));
}

fxt_status fxt_output_check(const char* options) { return IN_GO(goOutputCheck((char*)options)); }

fxt_status fxt_policy_check(const char* policy, char** json) { return IN_GO(goPolicyCheck((char*)policy, json)); }

fxt_status fxt_policy_grid(const char* yaml, size_t size, char** json) {
  return IN_GO(goPolicyGrid((char*)yaml, size, json));
}

fxt_status fxt_inspect(const char* options, fxt_handle* job) { return IN_GO(goInspect((char*)options, job)); }

fxt_status fxt_devices(fxt_handle* job) { return IN_GO(goDevices(job)); }

fxt_status fxt_search_packages(const char* folder) { return IN_GO(goSearchPackages((char*)folder)); }

fxt_status fxt_table_read(const char* options, fxt_handle* job) { return IN_GO(goTableRead((char*)options, job)); }

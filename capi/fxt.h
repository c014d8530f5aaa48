/* The C interface of fxt, an order-book backtester. docs/c-api.md lists the keys of every JSON object.
 *
 * - Every function may be called from any thread, but not in a child of fork(): there it returns FXT_FORKED.
 * - A call that fails returns a status above FXT_RUNNING, sets fxt_last_error(), and leaves its outputs alone.
 * - Text is UTF-8. Options are a JSON object, or NULL for the defaults. Text returned through a char** belongs to
 *   the caller, who frees it with fxt_free().
 * - Datasets, collections, results, sessions, environments, models, loaders, tensors, sweeps and jobs are handles,
 *   each released once with fxt_release(). Each keeps alive what it needs, so they may be released in any order. A
 * handle is never reused: a stale one is FXT_MISUSE, not a crash.
 * - A call that may be long starts a job and returns at once. Its tables and arrays are borrowed until fxt_release()
 *   of the job returns; its other arguments are copied. */
#ifndef FXT_H
#define FXT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The structures of https://arrow.apache.org/docs/format/CDataInterface.html, under its standard guards. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE
#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  struct ArrowSchema** children;
  struct ArrowSchema* dictionary;
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  struct ArrowArray** children;
  struct ArrowArray* dictionary;
  void (*release)(struct ArrowArray*);
  void* private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE
struct ArrowArrayStream {
  int (*get_schema)(struct ArrowArrayStream*, struct ArrowSchema* out);
  int (*get_next)(struct ArrowArrayStream*, struct ArrowArray* out);
  const char* (*get_last_error)(struct ArrowArrayStream*);
  void (*release)(struct ArrowArrayStream*);
  void* private_data;
};
#endif

/* Rises only when a program built against an earlier header would break. Functions and JSON keys may be added. */
#define FXT_ABI_VERSION 1

typedef enum {
  FXT_OK = 0,
  FXT_RUNNING = 1,       /* the job has not ended yet */
  FXT_ERROR = 2,         /* a failure of the system, or a bug in fxt */
  FXT_DATA_ERROR = 3,    /* a file, table or array is at fault */
  FXT_SETTING_ERROR = 4, /* a setting, option or policy is at fault */
  FXT_DEVICE_ERROR = 5,  /* the GPU is missing, full or failed */
  FXT_CANCELLED = 6,
  FXT_MISUSE = 7, /* a stale handle, a missing pointer or malformed JSON */
  FXT_FORKED = 8,
} fxt_status;

/* 0 is never a handle. */
typedef uint64_t fxt_handle;

/* A table or an array for a job. Exactly one of the two is set. */
typedef struct {
  /* "alphas", "grid", "orders", "latency", "funding", or "columns." and then the name that expressions use. One
   * instrument's are named as in "alphas[spot]" and "columns[spot].flow". */
  const char* name;
  /* Read from another thread. The job releases each batch that it reads; the caller releases the stream. */
  struct ArrowArrayStream* table;
  /* A DLPack DLTensor in host memory: float32 or float64, row-major without gaps, [events] or [events, columns]. */
  const void* array;
} fxt_input;

/* One of several datasets. Its name is any text without square brackets. */
typedef struct {
  const char* name;
  fxt_handle dataset;
} fxt_instrument;

/* The FXT_ABI_VERSION of the library. */
int32_t fxt_abi_version(void);
/* Why this thread's last failed call failed. Valid until its next failure. */
const char* fxt_last_error(void);
void fxt_free(char* text);
/* Releasing a job cancels it, waits until it has stopped, and drops any output not taken. */
fxt_status fxt_release(fxt_handle handle);

/* Jobs. */

/* Returns FXT_RUNNING after the timeout, or else how the job ended. A negative timeout never runs out. */
fxt_status fxt_job_wait(fxt_handle job, int64_t timeout_ms);
/* The job's stage, how much of it is done, and its warnings so far. */
fxt_status fxt_job_progress(fxt_handle job, char** json);
/* Asks the job to stop, which it does within a second. */
fxt_status fxt_job_cancel(fxt_handle job);
/* Is fxt_job_wait for a job that runs strategies under compile=False. It first answers the call in progress, if any.
 * It returns FXT_RUNNING with the next call in `call`, or with call[0] set to 0 after the timeout. */
fxt_status fxt_job_serve(fxt_handle job, int64_t timeout_ms, const double* answer, size_t n_answer, double* call,
                         size_t n_call);
/* The names of the numbers in the call in progress. */
fxt_status fxt_job_call_names(fxt_handle job, char** json);
/* Each takes the output of a job that ended with FXT_OK, once. A table is a struct array whose buffers stay valid
 * until its own release callback is called, whatever handles are released. */
fxt_status fxt_job_take_handle(fxt_handle job, fxt_handle* handle);
fxt_status fxt_job_take_table(fxt_handle job, struct ArrowSchema* schema, struct ArrowArray* array);
fxt_status fxt_job_take_json(fxt_handle job, char** json);

/* Datasets. */

/* Reads the table, or if it is NULL the options' "sources". The job's output is a dataset. */
fxt_status fxt_load(const char* options, struct ArrowArrayStream* table, fxt_handle* job);
/* Is fxt_load for the options' "instruments", or else for all. The job's output is a collection of datasets. */
fxt_status fxt_load_many(const char* options, struct ArrowArrayStream* table, fxt_handle* job);
/* The collection's datasets and their names, in order, and the instruments that were left out. */
fxt_status fxt_collection_info(fxt_handle collection, char** json);
/* Takes the dataset at a place among those names, once. Releasing the collection drops those not taken. */
fxt_status fxt_collection_take(fxt_handle collection, size_t index, fxt_handle* dataset);
/* The job's output is JSON: the report that fxt_load would give for the same options, or, where those leave
 * several books, a list of them. */
fxt_status fxt_inspect(const char* options, fxt_handle* job);
/* Generates a market. The job's output is a dataset. */
fxt_status fxt_synthetic(const char* options, fxt_handle* job);
/* The dataset's size, instrument and report. */
fxt_status fxt_dataset_info(fxt_handle dataset, char** json);
/* Views, which copy nothing. A bound is a date, an ISO time or integer nanoseconds; NULL is open. */
fxt_status fxt_dataset_between(fxt_handle dataset, const char* start, const char* end, fxt_handle* view);
fxt_status fxt_dataset_split(fxt_handle dataset, double fraction, fxt_handle* first, fxt_handle* second);
/* The job's output is the table of the dataset's events or days. */
fxt_status fxt_dataset_table(fxt_handle dataset, const char* options, fxt_handle* job);
/* Copies the dataset to a device ("auto", "cuda" or "cuda:N") ahead of its first backtest. The job has no output. */
fxt_status fxt_dataset_upload(fxt_handle dataset, const char* device, fxt_handle* job);

/* Devices and files. */

/* The job's output is JSON: a list that describes the CPU, then each GPU and its memory. */
fxt_status fxt_devices(fxt_handle* job);
/* Names a folder of Python packages in which to look for NVRTC, beside the one that holds this library's. It counts if
 * it comes before the first use of a GPU. */
fxt_status fxt_search_packages(const char* folder);
/* Reads a CSV, Parquet, Arrow or .npy file. Options: "path", and "rows" if their number is known. The job's
 * output is a table. */
fxt_status fxt_table_read(const char* options, fxt_handle* job);

/* Backtests. */

/* The table of settings: a list of their names, types, defaults, ranges and help. */
fxt_status fxt_settings(char** json);
/* Checks the values of settings, with no need of a dataset. */
fxt_status fxt_settings_check(const char* settings);
/* Runs policies. The job's output is a result. */
fxt_status fxt_backtest(fxt_handle dataset, const char* options, const fxt_input* inputs, size_t n_inputs,
                        fxt_handle* job);
/* Replays the input named "orders", to be compared with any named "fills". The job's output is a result. */
fxt_status fxt_simulate(fxt_handle dataset, const char* options, const fxt_input* inputs, size_t n_inputs,
                        fxt_handle* job);
/* The same two for several instruments, whose order breaks ties between their events. */
fxt_status fxt_backtest_many(const fxt_instrument* instruments, size_t n_instruments, const char* options,
                             const fxt_input* inputs, size_t n_inputs, fxt_handle* job);
fxt_status fxt_simulate_many(const fxt_instrument* instruments, size_t n_instruments, const char* options,
                             const fxt_input* inputs, size_t n_inputs, fxt_handle* job);
/* The number of backtests, where they ran, and what a report says of their data, signal and warnings. */
fxt_status fxt_result_info(fxt_handle result, char** json);
/* Every setting in force in one backtest. */
fxt_status fxt_result_settings(fxt_handle result, int64_t row, char** json);
/* The job's output is one of the result's tables. */
fxt_status fxt_result_table(fxt_handle result, const char* options, fxt_handle* job);
/* The job's output is JSON: the best row's number. */
fxt_status fxt_result_best(fxt_handle result, const char* options, fxt_handle* job);
/* The job's output is JSON: the decision of a strategy that sent an order. */
fxt_status fxt_result_explain(fxt_handle result, const char* options, fxt_handle* job);
/* Writes a folder for each backtest. The job's output is JSON: how many were written. */
fxt_status fxt_result_write(fxt_handle result, const char* options, fxt_handle* job);
/* Says, changing nothing, whether fxt_result_write would refuse these options. */
fxt_status fxt_output_check(const char* options);

/* Policies, which are JSON trees. */

/* Checks a policy. Unless json is NULL, it also returns the policy's text and bytecode. */
fxt_status fxt_policy_check(const char* policy, char** json);
/* Reads a policy grid written in YAML, and returns the list of its trees. */
fxt_status fxt_policy_grid(const char* yaml, size_t size, char** json);

/* Labels, features, loaders and tensors.
 *
 * Freeing a GPU's memory waits for the GPU, and may spoil a graph that is being captured. So the memory of a released
 * loader or tensor is freed only when the next job starts, or by fxt_collect(). */

/* The job's output is a table with the labels of each event. */
fxt_status fxt_dataset_labels(fxt_handle dataset, const char* options, fxt_handle* job);
/* The job's output is a tensor with the features of each event. */
fxt_status fxt_dataset_features(fxt_handle dataset, const char* options, fxt_handle* job);

typedef enum { FXT_SAMPLE = 0, FXT_NEXT_WINDOW = 1, FXT_CURRENT_WINDOW = 2 } fxt_move;

/* The job's output is a loader. */
fxt_status fxt_loader(fxt_handle dataset, const char* options, fxt_handle* job);
/* The loader's options, its fields and its device. */
fxt_status fxt_loader_info(fxt_handle loader, char** json);
/* The buffer of one of those fields, by its index. It keeps the whole loader alive. */
fxt_status fxt_loader_tensor(fxt_handle loader, int32_t field, fxt_handle* tensor);
/* Fills the buffers. On a GPU this only adds one launch to a CUDA stream, and may be captured in a graph. */
fxt_status fxt_loader_gather(fxt_handle loader, fxt_move move, uintptr_t stream);

/* The tensor's shape, type, device and address. */
fxt_status fxt_tensor_info(fxt_handle tensor, char** json);
/* The job's output is a tensor on the host: a copy, unless the tensor is there already. */
fxt_status fxt_tensor_download(fxt_handle tensor, fxt_handle* job);
/* Holds a CUDA stream's later work back until the tensor is written. */
fxt_status fxt_tensor_precede(fxt_handle tensor, uintptr_t stream);
/* Returns DLPack's DLManagedTensorVersioned, or its DLManagedTensor if versioned is 0. Either keeps the tensor alive
 * until its deleter is called. */
fxt_status fxt_tensor_export(fxt_handle tensor, int32_t versioned, void** managed);
/* The destructor for a Python capsule of one, which calls the deleter unless a consumer took it. */
void fxt_capsule_destructor(void* capsule);

/* Frees the GPU memory of released loaders and tensors now. */
fxt_status fxt_collect(void);

/* Sessions, which send orders as the market goes by. */

/* Takes the options and inputs of fxt_backtest, without a policy or a grid. The job's output is a session, stopped at
 * the first tradable event. */
fxt_status fxt_session(fxt_handle dataset, const char* options, const fxt_input* inputs, size_t n_inputs,
                       fxt_handle* job);
/* The names of the numbers that fxt_session_view writes. */
fxt_status fxt_session_info(fxt_handle session, char** json);

typedef struct {
  /* The time is in nanoseconds on the clock of ts_recv, and the event is the last that was received. */
  int64_t time, event;
  int32_t is_over;
} fxt_clock;

#define FXT_NEXT_EVENT INT64_MIN

/* Moves the clock on by 0 or more nanoseconds, or to FXT_NEXT_EVENT. */
fxt_status fxt_session_elapse(fxt_handle session, int64_t nanoseconds, fxt_clock* clock);
/* Writes all that a strategy's m shows. The argument is seconds for the names "ago.*", and a price for "working" and
 * "queue_ahead". */
fxt_status fxt_session_view(fxt_handle session, double argument, double* numbers, size_t n_numbers);

/* A row of a table of orders. Text that is absent is NULL, and such a number is NaN. A new order has no id yet. */
typedef struct {
  const char *action, *side, *tif;
  int64_t order_id;
  double qty, price, stop_price;
} fxt_request;

/* Lots are signed, and are those that remain. unanswered counts the order's requests in flight. */
typedef struct {
  int64_t id, lots, filled, unanswered;
  double price, stop_price;
} fxt_order;

/* Lots are signed. The order of a day's close is 0. */
typedef struct {
  int64_t order_id, lots, is_maker;
  double price;
} fxt_fill;

/* Sends a request now, and gives the id of its order. */
fxt_status fxt_session_send(fxt_handle session, const fxt_request* request, int64_t* order_id);
/* Each writes as many as there is room for, and how many there are: the orders that are not known to have ended, and
 * the fills that the last elapse brought news of. */
fxt_status fxt_session_orders(fxt_handle session, fxt_order* orders, size_t room, size_t* count);
fxt_status fxt_session_fills(fxt_handle session, fxt_fill* fills, size_t room, size_t* count);
/* Is fxt_simulate of the requests so far. The job's output is a result. */
fxt_status fxt_session_result(fxt_handle session, fxt_handle* job);
/* Reads a duration as settings write it, such as "100ms". */
fxt_status fxt_duration(const char* text, int64_t* nanoseconds);

/* Environments, which step an agent through many episodes at once. Their memory on a GPU is freed as a loader's is. */

/* Takes the options and inputs of fxt_backtest, with an agent for its policy and the option "env". The job's output is
 * the environments. */
fxt_status fxt_env(fxt_handle dataset, const char* options, const fxt_input* inputs, size_t n_inputs, fxt_handle* job);
/* Their outputs, their device and the span of their data. */
fxt_status fxt_env_info(fxt_handle env, char** json);
/* The buffer of one of those outputs, by its index. It keeps all the environments alive. */
fxt_status fxt_env_tensor(fxt_handle env, int32_t output, fxt_handle* tensor);
/* These two fill the buffers. The mask and the actions are DLTensors, row-major without gaps. With those on a GPU, a
 * call only adds one launch to a CUDA stream, and may be captured in a graph. The first reset needs a seed and no mask;
 * later ones may have either, or NULL. */
fxt_status fxt_env_reset(fxt_handle env, const uint64_t* seed, const void* mask, uintptr_t stream);
fxt_status fxt_env_step(fxt_handle env, const void* actions, uintptr_t stream);

/* Models. */

/* Reads a checkpoint. */
fxt_status fxt_model_load(const char* path, fxt_handle* model);
/* Makes an untrained model. */
fxt_status fxt_model_random(const char* options, fxt_handle* model);
/* Writes a checkpoint, which appears whole or not at all. */
fxt_status fxt_model_save(fxt_handle model, const char* path);
/* The model's horizons, the span that it was trained on, and its history. */
fxt_status fxt_model_info(fxt_handle model, char** json);
/* The job's output is a tensor of the dataset's alphas, or of its embeddings. */
fxt_status fxt_model_predict(fxt_handle model, fxt_handle dataset, const char* options, fxt_handle* job);
/* The job's output is a model. validation is a dataset, or 0 to hold out the end of the first. */
fxt_status fxt_train(fxt_handle dataset, fxt_handle validation, const char* options, fxt_handle* job);
/* Checks the options of fxt_train, with no need of a dataset, and returns them with their defaults. */
fxt_status fxt_train_check(const char* options, char** json);

/* Sweeps, and the folders that they write. */

/* Lists the sweep's references to Python code, whose trees fxt_sweep_open needs under "strategies". */
fxt_status fxt_sweep_strategies(const char* options, char** json);
/* Checks a sweep and its folder, and loads and writes nothing. The job's output is a sweep. */
fxt_status fxt_sweep_open(const char* options, fxt_handle* job);
/* The number of backtests, and whether any may run on a GPU. */
fxt_status fxt_sweep_info(fxt_handle sweep, char** json);
/* Runs what the folder lacks, or a shard of it. The job's output is JSON: a report, which lists cells that failed. */
fxt_status fxt_sweep_run(fxt_handle sweep, const char* options, fxt_handle* job);
/* Joins a folder's finished parts. The job's output is JSON: a report. */
fxt_status fxt_aggregate(const char* dir, fxt_handle* job);
/* Reads a folder back. The job's output is JSON, a table or a result, as the options ask. */
fxt_status fxt_folder_read(const char* options, fxt_handle* job);
/* The job's output is a table: a summary's rows from best to worst, and how much each traded. */
fxt_status fxt_rank(struct ArrowArrayStream* summary, fxt_handle* job);
/* The job's output is JSON: the rows of a summary's Pareto frontier, among those with that many round trips.
 * With -1 it is the frontier of a run's folder, which does not depend on how often a row is flat. */
fxt_status fxt_pareto(struct ArrowArrayStream* summary, int64_t min_trades, fxt_handle* job);

/* Judging results. */

/* The job's output is JSON: how much of the best row's result may be luck. */
fxt_status fxt_result_overfit(fxt_handle result, fxt_handle* job);
/* The same for any P&L, [rows][periods], which is borrowed as an array is. */
fxt_status fxt_overfit(const double* pnl, int64_t rows, int64_t periods, const char* options, fxt_handle* job);
/* Runs a row again at other latencies, fees or queue models. The job's output is JSON. */
fxt_status fxt_result_vary(fxt_handle result, const char* options, fxt_handle* job);
/* The job's output is JSON: a row's lots as a share of the market's while it was active, or null. */
fxt_status fxt_result_volume_share(fxt_handle result, int64_t row, fxt_handle* job);
/* The names among a row's settings that have no effect on it, with "params.NAME" for a parameter. */
fxt_status fxt_result_unread_settings(fxt_handle result, int64_t row, char** json);
/* The job's output is one result with the rows of several that ran on the same data, less any trial that an earlier one
 * has. They stay usable, and may be released as soon as this returns. */
fxt_status fxt_results_concat(const fxt_handle* results, size_t n_results, fxt_handle* job);
/* The "about" of fxt_result_info for the call that ran a row, which in a concatenation has its own signal and warnings.
 */
fxt_status fxt_result_about(fxt_handle result, int64_t row, char** json);
/* The spans of a walk forward. */
fxt_status fxt_dataset_folds(fxt_handle dataset, const char* options, char** json);
/* The job's output is a table with the column "event": for each row of a table with available_at, the first event to
 * which it applies, or the number of events. The stream is borrowed. */
fxt_status fxt_dataset_align(fxt_handle dataset, const char* options, struct ArrowArrayStream* rows, fxt_handle* job);
/* Joins results of one row each, from consecutive views of the dataset, and leaves them fit only to be released. The
 * job's output is a result. */
fxt_status fxt_results_join(fxt_handle dataset, const char* options, fxt_handle* job);
/* Folds and their joining for several instruments. */
fxt_status fxt_dataset_folds_many(const fxt_instrument* instruments, size_t n_instruments, const char* options,
                                  char** json);
fxt_status fxt_results_join_many(const fxt_instrument* instruments, size_t n_instruments, const char* options,
                                 fxt_handle* job);

#ifdef __cplusplus
}
#endif
#endif

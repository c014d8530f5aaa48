#include "_cgo_export.h"
#include "bridge.h"

fxt_status fxt_job_serve(fxt_handle job, int64_t timeout_ms, const double* answer, size_t n_answer, double* call,
                         size_t n_call) {
  return IN_GO(goJobServe(job, timeout_ms, (double*)answer, n_answer, call, n_call));
}

fxt_status fxt_job_call_names(fxt_handle job, char** json) { return IN_GO(goJobCallNames(job, json)); }

fxt_status fxt_result_explain(fxt_handle result, const char* options, fxt_handle* job) {
  return IN_GO(goResultExplain(result, (char*)options, job));
}

fxt_status fxt_sweep_strategies(const char* options, char** json) {
  return IN_GO(goSweepStrategies((char*)options, json));
}

#include "_cgo_export.h"
#include "bridge.h"

fxt_status fxt_result_overfit(fxt_handle result, fxt_handle* job) { return IN_GO(goResultOverfit(result, job)); }

fxt_status fxt_overfit(const double* pnl, int64_t rows, int64_t periods, const char* options, fxt_handle* job) {
  return IN_GO(goOverfit((double*)pnl, rows, periods, (char*)options, job));
}

fxt_status fxt_result_vary(fxt_handle result, const char* options, fxt_handle* job) {
  return IN_GO(goResultVary(result, (char*)options, job));
}

fxt_status fxt_result_volume_share(fxt_handle result, int64_t row, fxt_handle* job) {
  return IN_GO(goResultVolumeShare(result, row, job));
}

fxt_status fxt_result_unread_settings(fxt_handle result, int64_t row, char** json) {
  return IN_GO(goResultUnreadSettings(result, row, json));
}

fxt_status fxt_result_about(fxt_handle result, int64_t row, char** json) {
  return IN_GO(goResultAbout(result, row, json));
}

fxt_status fxt_results_concat(const fxt_handle* results, size_t n_results, fxt_handle* job) {
  return IN_GO(goResultsConcat((fxt_handle*)results, n_results, job));
}

fxt_status fxt_dataset_folds(fxt_handle dataset, const char* options, char** json) {
  return IN_GO(goDatasetFolds(dataset, (char*)options, json));
}

fxt_status fxt_dataset_align(fxt_handle dataset, const char* options, struct ArrowArrayStream* rows, fxt_handle* job) {
  return IN_GO(goDatasetAlign(dataset, (char*)options, rows, job));
}

fxt_status fxt_results_join(fxt_handle dataset, const char* options, fxt_handle* job) {
  return IN_GO(goResultsJoin(dataset, (char*)options, job));
}

fxt_status fxt_dataset_folds_many(const fxt_instrument* instruments, size_t n_instruments, const char* options,
                                  char** json) {
  return IN_GO(goDatasetFoldsMany((fxt_instrument*)instruments, n_instruments, (char*)options, json));
}

fxt_status fxt_results_join_many(const fxt_instrument* instruments, size_t n_instruments, const char* options,
                                 fxt_handle* job) {
  return IN_GO(goResultsJoinMany((fxt_instrument*)instruments, n_instruments, (char*)options, job));
}

#include "_cgo_export.h"
#include "bridge.h"

fxt_status fxt_session(fxt_handle dataset, const char* options, const fxt_input* inputs, size_t n_inputs,
                       fxt_handle* job) {
  return IN_GO(goSession(dataset, (char*)options, (fxt_input*)inputs, n_inputs, job));
}

fxt_status fxt_session_info(fxt_handle session, char** json) { return IN_GO(goSessionInfo(session, json)); }

fxt_status fxt_session_elapse(fxt_handle session, int64_t nanoseconds, fxt_clock* clock) {
  return IN_GO(goSessionElapse(session, nanoseconds, clock));
}

fxt_status fxt_session_view(fxt_handle session, double argument, double* numbers, size_t n_numbers) {
  return IN_GO(goSessionView(session, argument, numbers, n_numbers));
}

fxt_status fxt_session_send(fxt_handle session, const fxt_request* request, int64_t* order_id) {
  return IN_GO(goSessionSend(session, (fxt_request*)request, order_id));
}

fxt_status fxt_session_orders(fxt_handle session, fxt_order* orders, size_t room, size_t* count) {
  return IN_GO(goSessionOrders(session, orders, room, count));
}

fxt_status fxt_session_fills(fxt_handle session, fxt_fill* fills, size_t room, size_t* count) {
  return IN_GO(goSessionFills(session, fills, room, count));
}

fxt_status fxt_session_result(fxt_handle session, fxt_handle* job) { return IN_GO(goSessionResult(session, job)); }

fxt_status fxt_duration(const char* text, int64_t* nanoseconds) { return IN_GO(goDuration((char*)text, nanoseconds)); }

fxt_status fxt_env(fxt_handle dataset, const char* options, const fxt_input* inputs, size_t n_inputs, fxt_handle* job) {
  return IN_GO(goEnv(dataset, (char*)options, (fxt_input*)inputs, n_inputs, job));
}

fxt_status fxt_env_info(fxt_handle env, char** json) { return IN_GO(goEnvInfo(env, json)); }

fxt_status fxt_env_tensor(fxt_handle env, int32_t output, fxt_handle* tensor) {
  return IN_GO(goEnvTensor(env, output, tensor));
}

fxt_status fxt_env_reset(fxt_handle env, const uint64_t* seed, const void* mask, uintptr_t stream) {
  return IN_GO(goEnvReset(env, (uint64_t*)seed, (dl_tensor*)mask, stream));
}

fxt_status fxt_env_step(fxt_handle env, const void* actions, uintptr_t stream) {
  return IN_GO(goEnvStep(env, (dl_tensor*)actions, stream));
}

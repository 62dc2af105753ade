// A PJRT plugin that passes every call on to the REAL one. A test sets `gate` to hold or spoil its compiles.

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

// Each struct of the API begins with its size and an extension.
#define HEADER size_t struct_size; void* extension

enum { COMPILE_SLOT = 20 };
enum { OPEN, HOLDING, SPOILING };

typedef void* (*Function)(void*);
typedef struct { HEADER; struct { HEADER; int major, minor; } version; Function slots[256]; } Api;
typedef struct { HEADER; const char* code; size_t code_size; } Program;
typedef struct { HEADER; void* client; Program* program; } CompileArgs;

atomic_int gate = OPEN;
// How many compiles have begun.
atomic_int arrivals;

static Api api;
static const Api* real;

static void* compile(void* args) {
  arrivals++;
  while (gate == HOLDING) usleep(1000);
  if (gate == SPOILING) ((CompileArgs*)args)->program->code_size /= 2;
  return real->slots[COMPILE_SLOT](args);
}

const Api* GetPjrtApi(void) {
  if (real) return &api;
  real = ((const Api* (*)(void))dlsym(dlopen(REAL, RTLD_NOW), "GetPjrtApi"))();
  size_t size = real->struct_size < sizeof api ? real->struct_size : sizeof api;
  memcpy(&api, real, size);
  api.struct_size = size;
  api.slots[COMPILE_SLOT] = compile;
  return &api;
}

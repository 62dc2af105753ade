// A PJRT plugin that passes every call on to the REAL one, but for the faults that macros ask for.
//
//   MAJOR, MINOR     the version of the C API that it states
//   SLOTS            how many functions its table has
//   GAP              a slot that is null
//   FAILING          slots whose functions always fail
//   FAILING_ONCE     a slot whose function fails once, after SPARED calls
//   ENDLESS          a slot whose function, after SPARED calls, says so on both streams and hangs
//   REFUSED          a compile option that it does not have
//   OLDEST, NEWEST   the versions of StableHLO that it states
//   PLATFORM         the platform that it claims to be
//   ECHO_OPTIONS     its client fails, with the options that it was given as the message
//   IDLE_DOWNLOADS   a download reports success, and delivers nothing
//   STRIDED_LAYOUTS  a buffer's layout is given as the strides of a vector of f32

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// Each struct of the API begins with its size and an extension.
#define HEADER size_t struct_size; void* extension

typedef void* (*Function)(void*);
typedef struct { HEADER; struct { HEADER; int major, minor; } version; Function slots[256]; } Api;
typedef struct { const char* start; size_t length; } Text;
typedef struct {
  HEADER;
  Text name;
  enum { STRING, INT, INTS, FLOAT, BOOL } kind;
  union { const char* string; int64_t integer; const int64_t* integers; float real; _Bool flag; };
  size_t length;
} NamedValue;
typedef struct { HEADER; const NamedValue* values; size_t count; } NamedValues;
typedef struct { HEADER; void* handle; union { Text text; int code; }; } Question;

static Api api;
static const Api* real;
// Its address is this plugin's one error.
static char message[512] = "a fault of the test's";

static void* error_destroy(Question* args) {
  return args->handle == message ? NULL : real->slots[0](args);
}

static void* error_message(Question* args) {
  if (args->handle != message) return real->slots[1](args);
  args->text = (Text){message, strlen(message)};
  return NULL;
}

static void* error_code(Question* args) {
  if (args->handle != message) return real->slots[2](args);
  args->code = 13;  // INTERNAL
  return NULL;
}

static void* fail(void* args) { return message; }

#ifdef FAILING_ONCE
static void* fail_once(void* args) {
  static int calls;
  return calls++ == SPARED ? message : real->slots[FAILING_ONCE](args);
}
#endif

#ifdef ENDLESS
static void* hang(void* args) {
  static int calls;
  if (calls++ < SPARED) return real->slots[ENDLESS](args);
  printf("C has buffered this.");
  fputs("The plugin hangs.\n", stderr);
  // The signal ends a process that waits for this call.
  alarm(120);
  for (;;) pause();
}
#endif

#ifdef REFUSED
static void* picky_compile(struct { HEADER; void *client, *program; Text options; }* args) {
  void* found = memmem(args->options.start, args->options.length, REFUSED, strlen(REFUSED));
  return found ? message : real->slots[20](args);
}
#endif

#ifdef OLDEST
static void* attributes(NamedValues* args) {
  static const int64_t oldest[] = {OLDEST}, newest[] = {NEWEST};
  static const NamedValue versions[] = {
      {.name = {"stablehlo_minimum_version", 25}, .kind = INTS, .integers = oldest, .length = 3},
      {.name = {"stablehlo_current_version", 25}, .kind = INTS, .integers = newest, .length = 3},
  };
  args->values = versions;
  args->count = 2;
  return NULL;
}
#endif

#ifdef PLATFORM
static void* platform(Question* args) {
  args->text = (Text){PLATFORM, strlen(PLATFORM)};
  return NULL;
}
#endif

static void* echo_options(NamedValues* args) {
  FILE* out = fmemopen(message, sizeof message, "w");
  for (const NamedValue* each = args->values; each < args->values + args->count; each++) {
    fprintf(out, "<%.*s", (int)each->name.length, each->name.start);
    if (each->kind == STRING) fprintf(out, " string %.*s", (int)each->length, each->string);
    if (each->kind == INT) fprintf(out, " int %lld", (long long)each->integer);
    if (each->kind == FLOAT) fprintf(out, " float %g", each->real);
    if (each->kind == BOOL) fprintf(out, " bool %d", each->flag);
    for (size_t i = 0; each->kind == INTS && i < each->length; i++)
      fprintf(out, " item %lld", (long long)each->integers[i]);
    fputc('>', out);
  }
  fclose(out);
  return message;
}

static void* idle_download(struct { HEADER; void *buffer, *layout, *destination; }* args) {
  static char elsewhere[1 << 16];
  args->destination = elsewhere;
  return real->slots[70](args);
}

typedef struct { HEADER; const int64_t* strides; size_t count; char rest[24]; int kind; } Layout;

static void* strided_layout(struct { HEADER; void* buffer; void* header[2]; Layout inner; }* args) {
  static const int64_t strides[] = {4};
  args->inner = (Layout){.strides = strides, .count = 1, .kind = 1};
  return NULL;
}

const Api* GetPjrtApi(void) {
  if (real) return &api;
  real = ((const Api* (*)(void))dlsym(dlopen(REAL, RTLD_NOW), "GetPjrtApi"))();
  size_t size = real->struct_size < sizeof api ? real->struct_size : sizeof api;
  memcpy(&api, real, size);
  api.struct_size = size;
  api.slots[0] = (Function)error_destroy;
  api.slots[1] = (Function)error_message;
  api.slots[2] = (Function)error_code;
#ifdef MAJOR
  api.version.major = MAJOR;
#endif
#ifdef MINOR
  api.version.minor = MINOR;
#endif
#ifdef SLOTS
  api.struct_size = (char*)&api.slots[SLOTS] - (char*)&api;
#endif
#ifdef GAP
  api.slots[GAP] = NULL;
#endif
#ifdef FAILING
  const int failing[] = {FAILING};
  for (size_t i = 0; i < sizeof failing / sizeof *failing; i++) api.slots[failing[i]] = fail;
#endif
#ifdef FAILING_ONCE
  api.slots[FAILING_ONCE] = fail_once;
#endif
#ifdef ENDLESS
  api.slots[ENDLESS] = hang;
#endif
#ifdef REFUSED
  api.slots[20] = (Function)picky_compile;
#endif
#ifdef OLDEST
  api.slots[4] = (Function)attributes;
#endif
#ifdef PLATFORM
  api.slots[12] = (Function)platform;
#endif
#ifdef ECHO_OPTIONS
  api.slots[10] = (Function)echo_options;
#endif
#ifdef IDLE_DOWNLOADS
  api.slots[70] = (Function)idle_download;
#endif
#ifdef STRIDED_LAYOUTS
  api.slots[63] = (Function)strided_layout;
#endif
  return &api;
}

# Builds and runs the C tests in one variant. The top-level Makefile calls this from the root.

VARIANT ?= native
VARIANTS := sanitized simde neon clang threads native
FUZZ_FLAGS ?= -max_total_time=60

WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wvla
SANITIZE := -g -DINSTRUMENTED -DCGRN_SANITIZED -fsanitize=address,undefined -fno-sanitize-recover=all
TESTS := $(basename $(notdir $(wildcard src_c/tests/test_*.c)))
# A test program skips a set that the processor lacks.
ISAS := scalar $(if $(filter aarch64 arm64,$(shell uname -m)),neon,avx2 avx512)
COMPILER := clang

ifeq ($(VARIANT),native)
  COMPILER := $(CC)
  FLAGS := -O3
  # As in setup.py.
  build/c/native/runtime/%.o: LEVEL := -O2
else ifeq ($(VARIANT),clang)
  FLAGS := -O2
else ifeq ($(VARIANT),sanitized)
  FLAGS := -O1 $(SANITIZE)
else ifeq ($(VARIANT),threads)
  FLAGS := -O1 -g -DINSTRUMENTED -DCGRN_SANITIZED -fsanitize=thread
  TESTS := test_threads
else ifeq ($(VARIANT),simde)
  FLAGS := -O1 -DINSTRUMENTED -DCGRN_SIMDE -Wno-psabi
  ISAS := avx512
else ifeq ($(VARIANT),neon)
  COMPILER := aarch64-linux-gnu-gcc
  FLAGS := -O2 -static
  ISAS := neon
  EMULATOR := qemu-aarch64
else ifeq ($(VARIANT),windows)
  COMPILER := x86_64-w64-mingw32-gcc
  # MinGW's own isnan and isfinite draw that warning.
  FLAGS := -O2 -static -Wno-float-conversion
  SUFFIX := .exe
  ISAS := scalar avx2 avx512
  EMULATOR := wine
else ifeq ($(VARIANT),fuzz)
  FLAGS := -O1 $(SANITIZE) -fsanitize=fuzzer-no-link
else
  $(error VARIANT must be one of: $(VARIANTS) windows)
endif

OUT := build/c/$(VARIANT)
COMPILE := $(COMPILER) -std=c11 -fno-math-errno -pthread $(WARNINGS) $(FLAGS) $(EXTRA_CFLAGS)
SOURCES := $(wildcard src_c/runtime/*.c src_c/fitting/*.c src_c/tests/support/*.c)
OBJECTS := $(SOURCES:src_c/%.c=$(OUT)/%.o)

PROGRAMS := $(TESTS:%=$(OUT)/%$(SUFFIX))

.PHONY: programs test test-all fuzz $(VARIANTS)
.SECONDARY:

programs: $(PROGRAMS)

test: $(PROGRAMS)
	@for program in $^; do for isa in $(ISAS); do \
	    CGRN_ISA=$$isa $(EMULATOR) $$program || exit; done; done

test-all: $(VARIANTS)

$(VARIANTS):
	@$(MAKE) --no-print-directory -f src_c/tests/Makefile test VARIANT=$@

fuzz: $(OUT)/fuzz_reader
	@mkdir -p $(OUT)/corpus && cp tests/fixtures/*.cgrn $(OUT)/corpus
	$< -malloc_limit_mb=16 -max_len=8192 -timeout=20 -artifact_prefix=$(OUT)/ $(FUZZ_FLAGS) \
	    $(OUT)/corpus

$(OUT)/test_%$(SUFFIX): $(OUT)/tests/test_%.o $(OBJECTS)
	@$(COMPILE) $^ -lm -o $@

$(OUT)/fuzz_%: $(OUT)/tests/fuzz_%.o $(OBJECTS)
	@$(COMPILE) -fsanitize=fuzzer $^ -lm -o $@

$(OUT)/%.o: src_c/%.c src_c/tests/Makefile
	@mkdir -p $(@D)
	@echo "$(VARIANT): compiling $<"
	@$(COMPILE) $(LEVEL) -MMD -MP -c $< -o $@

-include $(wildcard $(OUT)/*/*.d $(OUT)/*/*/*.d)

# `make help` lists the targets.

BUILD ?= build
DIST ?= dist
PREFIX ?= /usr/local
GO ?= go
CFLAGS ?= -O2
VERSION ?= $(shell scripts/version)

# Recipes read these from the environment, in quotes, so that any path is safe.
export BUILD DIST PREFIX DESTDIR
export CGO_ENABLED = 1
# go-nvml binds NVML's deprecated functions too, which would fill the screen with warnings.
CGO_CFLAGS ?= -O2 -g
export CGO_CFLAGS += -Wno-deprecated-declarations

LIB = "$$BUILD/lib/durans"
EXAMPLES = $(basename $(notdir $(wildcard examples/*.c)))
# Go's own stamp fails where git distrusts the checkout, as under `sudo make install`.
GO_BUILD = $(GO) build -buildvcs=false
WITH_BUILD = DURANS_TEST_BIN="$$(realpath "$$BUILD/bin/durans")" GO="$(GO)"

.PHONY: build command worker core front libcuda audit cudart cublas cudnn jobs plot licenses need-build cuda-sim demo test test-all test-extra simulate compat soak soak-cuda gpu-check slurm-experiment transfer-study lu-study accuracy-programs \
	protect-study accuracy-study lint generate install uninstall package check-package clean help

##@ Build

build: command worker core front libcuda audit cudart cublas cudnn jobs plot licenses ## build everything into BUILD (build/)
	@touch "$$BUILD/built"

need-build:
	@command -v $(GO) >/dev/null || { echo "Go is not in PATH; install it from https://go.dev/dl/" >&2; exit 1; }
	@scripts/need build
	@mkdir -p "$$BUILD/bin" $(LIB)

command: need-build
	$(GO_BUILD) -ldflags=-X=main.version=$(VERSION) -o "$$BUILD/bin/durans" ./cmd/durans

worker: need-build
	$(GO_BUILD) -o $(LIB)/ ./cmd/durans-worker ./cmd/durans-inject-worker

plot: need-build
	$(GO_BUILD) -o $(LIB)/ ./cmd/durans-plot

# Go preempts with a signal, whose handler belongs to the program that loads this library.
core: need-build
	$(GO_BUILD) -buildmode=c-shared -ldflags=-X=runtime.godebugDefault=asyncpreemptoff=1 -o $(LIB)/libdurans-core.so ./cmd/libdurans
	@rm -f $(LIB)/libdurans-core.h

front: need-build
	$(CC) $(CFLAGS) -shared -fPIC -fvisibility=hidden -Wall -Wextra -o $(LIB)/libdurans.so internal/api/shim/front/*.c internal/api/opencl/front/*.c $(LDFLAGS) -ldl -lpthread
	mkdir -p "$$BUILD/share/durans/vendors"
	realpath $(LIB)/libdurans.so >"$$BUILD/share/durans/vendors/durans.icd"

libcuda: need-build
	@mkdir -p $(LIB)/cuda
	$(CC) $(CFLAGS) -shared -fPIC -fvisibility=hidden -Wall -Wextra -Wl,-soname,libcuda.so.1 -Wl,-Bsymbolic -o $(LIB)/cuda/libcuda.so.1 \
		internal/api/shim/front/*.c internal/api/cuda/front/*.c $(LDFLAGS) -ldl -lpthread

# Every process of a CUDA job loads this library, which has no libc.
audit: need-build
	$(CC) $(CFLAGS) -shared -fPIC -fvisibility=hidden -ffreestanding -fno-stack-protector -nostdlib -Wl,-z,defs -Wall -Wextra \
		-o $(LIB)/libdurans-audit.so internal/api/cuda/audit/audit.c

# The runtime stays loaded once it is, since it leaves a handler for the exit.
cudart: need-build
	@mkdir -p $(LIB)/cuda
	for major in 12 13; do \
		$(CC) $(CFLAGS) -shared -fPIC -fvisibility=hidden -Wall -Wextra -DCUDART_MAJOR=$$major -Iinternal/api/cuda/include \
			-Wl,-soname,libcudart.so.$$major,--version-script,internal/api/cuda/runtime/symbols-$$major.map,-Bsymbolic,-z,nodelete,-rpath,'$$ORIGIN' \
			-o $(LIB)/cuda/libcudart.so.$$major internal/api/cuda/runtime/*.c $(LDFLAGS) -ldl -lpthread || exit; \
	done

# As in NVIDIA's libraries, each symbol's version is the soname, and libcublas brings in libcublasLt.
THIN_FLAGS = -shared -fPIC -Wall -Wextra -Wl,--default-symver,-Bsymbolic,-z,nodelete,-z,defs,-rpath,'$$ORIGIN'

cublas: need-build
	@mkdir -p $(LIB)/cuda
	for major in 12 13; do \
		$(CC) $(CFLAGS) $(THIN_FLAGS) -fvisibility=hidden -DMAJOR=$$major -Wl,-soname,libcublasLt.so.$$major -o $(LIB)/cuda/libcublasLt.so.$$major \
			internal/api/cuda/thin/*.c internal/api/cuda/cublaslt/*.c $(LDFLAGS) -ldl -lpthread && \
		$(CC) $(CFLAGS) -O1 $(THIN_FLAGS) -fvisibility=hidden -DMAJOR=$$major -Wl,-soname,libcublas.so.$$major -o $(LIB)/cuda/libcublas.so.$$major \
			internal/api/cuda/thin/*.c internal/api/cuda/cublas/*.c $(LDFLAGS) -ldl -lpthread -Wl,--no-as-needed $(LIB)/cuda/libcublasLt.so.$$major || exit; \
	done

cudnn: need-build
	@mkdir -p $(LIB)/cuda
	$(CC) $(CFLAGS) $(THIN_FLAGS) -fvisibility=hidden -Wl,-soname,libcudnn.so.9 -o $(LIB)/cuda/libcudnn.so.9 \
		internal/api/cuda/thin/*.c internal/api/cuda/cudnn/*.c $(LDFLAGS) -ldl -lpthread

jobs: need-build
	$(CC) $(CFLAGS) -Wall -Wextra -o $(LIB)/durans-probe cmd/durans-probe/*.c $(LDFLAGS) -lOpenCL
	for name in $(EXAMPLES); do \
		$(CC) $(CFLAGS) -Wall -Wextra -Iinclude -o $(LIB)/example-$$name examples/$$name.c $(LDFLAGS) -lOpenCL -lm || exit; \
	done
	$(CC) $(CFLAGS) -Wall -Wextra -Iinternal/api/cuda/include -o $(LIB)/example-cuda-check examples/cuda/check.c $(LDFLAGS) -ldl
	$(CC) $(CFLAGS) -Wall -Wextra -Iinternal/api/cuda/include -o $(LIB)/durans-cuda-probe cmd/durans-cuda-probe/probe.c $(LDFLAGS) -ldl

# The licences of the Go modules and fonts in the programs ask to be distributed with them.
licenses: need-build
	$(GO) list -buildvcs=false -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/... >"$$BUILD/modules"
	rm -rf "$$BUILD/licenses"
	sort -u "$$BUILD/modules" | while read -r module folder; do \
		mkdir -p "$$BUILD/licenses/$$module" && find "$$folder" -maxdepth 1 \( -iname '*license*' -o -name '*NOTICE*' \) \
			-exec cp -R --no-preserve=mode -t "$$BUILD/licenses/$$module" {} + || exit; \
	done

# The stand-in for NVIDIA's driver is test equipment, and is never installed.
CUDA_SIM = "$$BUILD/cuda-sim"

cuda-sim: need-build cudart ## build BUILD/cuda-sim/, a stand-in for NVIDIA's driver that tests use (test/cudasim/README.md)
	@mkdir -p $(CUDA_SIM)
	$(GO_BUILD) -buildmode=c-shared -ldflags='-w -X=runtime.godebugDefault=asyncpreemptoff=1' -o $(CUDA_SIM)/libcudasim-core.so ./test/cudasim/core
	@rm -f $(CUDA_SIM)/libcudasim-core.h
	$(CC) $(CFLAGS) -shared -fPIC -fvisibility=hidden -Wall -Wextra -Wl,-soname,libcuda.so.1,-Bsymbolic,-z,nodelete -o $(CUDA_SIM)/libcuda.so.1 \
		test/cudasim/front/*.c $(LDFLAGS) -ldl -lpthread
	ln -sf libcuda.so.1 $(CUDA_SIM)/libcuda.so
	cp --remove-destination $(LIB)/cuda/libcudart.so.12 $(LIB)/cuda/libcudart.so.13 $(CUDA_SIM)/
	for major in 12 13; do \
		$(CC) $(THIN_FLAGS) -DLIBRARY=LIBRARY_CUBLASLT_$$major -Wl,-soname,libcublasLt.so.$$major -o $(CUDA_SIM)/libcublasLt.so.$$major \
			test/cudasim/exports/cublaslt_gen.c $(LDFLAGS) $(CUDA_SIM)/libcuda.so.1 && \
		$(CC) $(THIN_FLAGS) -DLIBRARY=LIBRARY_CUBLAS_$$major -Wl,-soname,libcublas.so.$$major -o $(CUDA_SIM)/libcublas.so.$$major \
			test/cudasim/exports/cublas_gen.c $(LDFLAGS) $(CUDA_SIM)/libcuda.so.1 -Wl,--no-as-needed $(CUDA_SIM)/libcublasLt.so.$$major || exit; \
	done
	$(CC) $(THIN_FLAGS) -DLIBRARY=LIBRARY_CUDNN_9 -Wl,-soname,libcudnn.so.9 -o $(CUDA_SIM)/libcudnn.so.9 \
		test/cudasim/exports/cudnn_gen.c $(LDFLAGS) $(CUDA_SIM)/libcuda.so.1

demo: ## build, and show a job surviving the loss of its worker
	@scripts/need build driver
	@$(MAKE) --no-print-directory build
	"$$BUILD/bin/durans" demo

##@ Test

test: ## the quick tests: a few minutes, with only the build's packages and PoCL
	@scripts/need build test
	@$(MAKE) --no-print-directory build cuda-sim
	$(WITH_BUILD) test/run quick

test-all: test ## the quick tests, and then the extra tests
	@$(MAKE) --no-print-directory test-extra

test-extra: ## slow tests, the race detector, compilers, clients, a browser; as root, also namespaces and Slurm
	@scripts/need build extra slurm
	@$(MAKE) --no-print-directory build cuda-sim
	$(WITH_BUILD) test/run extra

simulate: ## run the client's engine against simulated workers and faults (SEED=1 RUNS=1000, or one run with TRACE=1)
	@$(GO) run -buildvcs=false ./internal/client/sim/simulate -seed "$${SEED:-1}" -runs "$${RUNS:-$(if $(filter-out 0,$(TRACE)),1,1000)}" -trace=$(if $(filter-out 0,$(TRACE)),true,false)

compat: ## the largest third-party clients, which no other target runs (installs about 15 GB)
	@scripts/need build extra compat
	@$(MAKE) --no-print-directory build cuda-sim
	$(WITH_BUILD) $(GO) test -count=1 -tags compat -timeout 180m -v ./test/compat

soak: ## one run through 10,000 faults, checked for leaks
	@scripts/need build test
	@$(MAKE) --no-print-directory build
	$(WITH_BUILD) $(GO) test -count=1 -tags soak -timeout 120m -v ./test/e2e/soak

soak-cuda: ## each CUDA example through 1,000 kills in each of four modes, and more random calls, on the stand-in (KILLS=1000 SEED=1)
	@scripts/need build test cuda
	@$(MAKE) --no-print-directory build cuda-sim
	$(WITH_BUILD) $(GO) test -count=1 -timeout 240m -v -run ExamplesSurviveRandomKills ./test/e2e/cuda -kills "$${KILLS:-1000}" -seed "$${SEED:-1}"
	$(WITH_BUILD) $(GO) test -count=1 -timeout 60m -run RandomCUDASequences ./test/e2e/property -seeds 140

gpu-check: build cuda-sim ## build BUILD/gpu-check/, a folder whose script `run` tests Durans on a machine with a GPU
	@scripts/need cuda
	GO="$(GO)" CC="$(CC)" LDFLAGS="$(LDFLAGS)" test/gpu/build "$$BUILD" "$$BUILD"

##@ Studies (each has its page and pictures in research/; an interrupted campaign resumes)

slurm-experiment: ## compare node-bound, pooled and shared devices on a private Slurm cluster (as root; SEED=1)
	@scripts/need build slurm
	@$(MAKE) --no-print-directory build
	$(GO) run -buildvcs=false ./research/slurm -durans "$$BUILD/bin/durans" -seed "$${SEED:-1}"

transfer-study: ## compare the models of transfer across network namespaces (as root)
	@scripts/need build driver namespaces
	@$(MAKE) --no-print-directory build
	$(GO) run -buildvcs=false ./research/transfer -durans "$$BUILD/bin/durans" -out "$$BUILD/transfer-study.json" -picture research/transfer/transfer-study.svg

lu-study: ## inject faults into both LU decompositions
	@scripts/need build study
	@$(MAKE) --no-print-directory build
	$(GO) run -buildvcs=false ./research/lu -durans "$$BUILD/bin/durans" -out "$$BUILD/lu-study" -pictures research/lu

# Only the study and its tests use these, so they are not installed.
accuracy-programs: need-build
	@mkdir -p "$$BUILD/suite"
	for source in examples/*.c research/accuracy/programs/*.c; do \
		$(CC) $(CFLAGS) -Wall -Wextra -Iinclude -o "$$BUILD/suite/$$(basename $$source .c)" $$source $(LDFLAGS) -lOpenCL -lm \
			$$([ $${source##*/} != blas.c ] || echo -lclblast) || exit; \
	done

accuracy-study: ## compare predict with inject (SET=tune|test|all, PROGRAMS=a,b, STAGES=truth,predict,ablation,timing)
	@scripts/need build accuracy
	@$(MAKE) --no-print-directory build accuracy-programs
	$(GO) run -buildvcs=false ./research/accuracy -durans "$$BUILD/bin/durans" -built "$$BUILD/suite" -out "$$BUILD/accuracy-study" \
		-set "$${SET:-tune}" -programs "$${PROGRAMS:-}" -stages "$${STAGES:-truth,predict,ablation,timing}"

protect-study: ## measure SDC against overhead under --protect (STAGES=campaigns,timing)
	@scripts/need build study
	@$(MAKE) --no-print-directory build
	$(GO) run -buildvcs=false ./research/protect -durans "$$BUILD/bin/durans" -out "$$BUILD/protect-study" -stages "$${STAGES:-campaigns,timing}"

##@ Maintain

lint: need-build ## run golangci-lint and go vet
	scripts/golangci-lint run ./...
	$(GO) vet -tags compat,soak ./...

generate: need-build ## regenerate the generated code and the man pages
	$(GO) generate ./...

clean: ## remove build/ and dist/
	rm -rf build dist

##@ Install and package

# A recipe that named $$(MAKE) itself would be run even by `make -n`.
install: ## install under DESTDIR and PREFIX (/usr/local), building first if need be
	@MAKE="$(MAKE_COMMAND)" GO="$(GO)" scripts/build-and-install "$$BUILD" "$$DESTDIR$$PREFIX"

uninstall: ## remove what install put there
	scripts/install --remove "$$DESTDIR$$PREFIX"

package: need-build ## put a .deb, an RPM and a tarball in DIST (dist/), built for glibc 2.28 with micromamba or SYSROOT=DIR
	MAKE="$(MAKE_COMMAND)" scripts/build-portable "$$BUILD/portable"
	scripts/package "$$BUILD/portable" "$$DIST"

check-package: ## run a real job under faults from an installation and each package, and on glibc 2.28
	@scripts/need build package
	@$(MAKE) --no-print-directory package
	scripts/check-package "$$BUILD/portable" "$$DIST"

help:
	@echo "A target first installs the Debian packages that it lacks; scripts/need lists them."
	@awk -F ':.*## ' '/^##@ / { print "\n" substr($$0, 5) } /^[a-z-]+:.*## / { printf "  make %-17s %s\n", $$1, $$2 }' Makefile

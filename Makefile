GO_BUILD := CGO_ENABLED=0 go build -ldflags='-s -w'
export PLATFORMS := linux/amd64 linux/arm64 windows/amd64 darwin/amd64 darwin/arm64
C_FILES = $(shell git ls-files '*.c' '*.h' '*.cu' 'agent/*.cc' 'internal/analysis/*.cc')
PYTHON_FILES = $(shell git ls-files '*.py')

# Every build here, and those that tests make, must have the same flags to share Go's cache. None keeps debug information.
export GOFLAGS := -trimpath -gcflags=all=-dwarf=false $(GOFLAGS)

# Property tests repeat exactly, unless a seed is given.
export RAPID_SEED ?= 1

.PHONY: build library dist install-check test lint allocator-check check-api cross generate hardware hardware-build

build:
	$(GO_BUILD) -o build/ ./cmd/gpumem ./cmd/gpumem-exporter

# build is then a prefix, with include and lib.
library:
	scripts/build-library build

# With -short, the stress tests run a fifth of their rounds. Many tests mostly wait, so three packages run even on two cores.
TEST_FLAGS ?= -short -p 3
# These tests spend their time in other programs, or on code whose own tests have the race detector.
WITHOUT_RACE := ./test/... ./agent ./internal/view/webpage
test:
ifdef RACE
	go test -vet=off -race $(TEST_FLAGS) $(filter-out $(shell go list $(WITHOUT_RACE)),$(shell go list ./...))
	go test -vet=off $(TEST_FLAGS) $(WITHOUT_RACE)
else
	go test -vet=off $(TEST_FLAGS) ./...
endif

lint:
	go vet -tags hardware,dist ./...
	golangci-lint run
	clang-format --dry-run --Werror $(C_FILES)
	ruff check $(PYTHON_FILES)
	ruff format --check $(PYTHON_FILES)
	mypy --ignore-missing-imports --strict $(shell git ls-files '*.py' ':!*/testdata/*')
	tsc --project internal/view/webpage
	cd internal/view/webpage && biome lint --error-on-warnings

# It fetches PyTorch's CUDA build, which is too large for CI, and needs no GPU.
allocator-check:
	scripts/allocator-check

check-api:
	scripts/check-api

# The command and the libraries, for each system. dist adds the exporter, which takes as long again.
cross:
	for p in linux/amd64 linux/arm64 windows/amd64 darwin/arm64; do \
		GOOS=$${p%/*} GOARCH=$${p#*/} CGO_ENABLED=0 go build . ./cmd/gpumem ./hostmem ./kernel ./lease ./examples/... || exit; done

dist: build/sysroots
	scripts/dist $(PLATFORMS)

# The glibc that releases are built against, and tested on.
build/sysroots:
	rm -rf $@.new
	micromamba create --yes --quiet --prefix $(CURDIR)/$@.new --channel conda-forge sysroot_linux-64=2.28 sysroot_linux-aarch64=2.28
	mv $@.new $@

install-check: dist
	go test -count=1 -vet=off -tags dist ./test/install

generate:
	go run ./internal/trace/event/schema
	go test ./internal/cli -run CommandReference -update

# build/hardware can be copied, with the repository, to a machine that has a GPU and no Go.
hardware-build: library
	$(GO_BUILD) -o build/hardware/ ./cmd/gpumem ./cmd/gpumem-exporter ./bench/floor ./examples/opencl-workers
	CGO_ENABLED=0 go test -c -tags hardware -ldflags='-s -w' -o build/hardware/ ./test/hardware ./bench
	install build/lib/libgpumem.so.1 build/hardware/libgpumem.so
	install -D -m 644 -t build/hardware/include/CL /usr/include/CL/cl.h /usr/include/CL/cl_platform.h /usr/include/CL/cl_version.h

hardware: hardware-build
	scripts/hardware

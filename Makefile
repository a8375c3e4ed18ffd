# `make` builds build/spark-gang and installs nothing. `make help` lists the other targets.

VERSION  := $(shell sed -n 's/^appVersion: //p' charts/spark-gang/Chart.yaml)
PACKAGES := libmicrohttpd gnutls openssl jansson libcurl yaml-0.1
comma    := ,

# SANITIZE is address,undefined or thread. WERROR=1 makes warnings errors.
BUILD        ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
PREFIX       ?= /usr/local
IMAGE        ?= localhost/spark-gang
TAG          ?= $(VERSION)
E2E          ?= test/e2e
MARKERS      ?= not spark
WORKERS      ?= 4
FUZZ_SECONDS ?= 60
STARTS       ?= 5000
SEEDS        ?= $(if $(SANITIZE),300,2000)
PYTHON       ?= $(firstword $(wildcard /usr/bin/python3) python3)

# scripts/setup.sh links what it fetches into $(TOOLS)/bin. Whatever is on PATH comes first.
TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/spark-gang
export TOOLS PYTHON
export PATH := $(PATH):$(TOOLS)/bin
MAKEFLAGS += --no-print-directory

WARNINGS  := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes \
             -Wmissing-prototypes -Wvla -Wundef -Wwrite-strings \
             -Wno-missing-field-initializers $(if $(WERROR),-Werror)
ARCH      := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection \
             $(if $(filter x86_64,$(ARCH)),-fcf-protection) \
             $(if $(filter aarch64,$(ARCH)),-mbranch-protection=standard)

# Fortified functions bypass the sanitizers' checks.
ifdef SANITIZE
CFLAGS     ?= -O1 -g -U_FORTIFY_SOURCE
SANITIZERS := -fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer
else
CFLAGS     ?= -O2 -g -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2
endif

ALL_CPPFLAGS := -I. -D_GNU_SOURCE -DSPARK_GANG_VERSION='"$(VERSION)"' \
                $(shell pkg-config --cflags $(PACKAGES) 2>/dev/null) $(CPPFLAGS)
ALL_CFLAGS   := -std=gnu11 -pthread $(WARNINGS) $(HARDENING) $(SANITIZERS) $(CFLAGS)
ALL_LDFLAGS  := -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed $(LDFLAGS)
LIBS         := $(shell pkg-config --libs $(PACKAGES) 2>/dev/null) -lm
LINK          = $(CC) $(ALL_CFLAGS) $(ALL_LDFLAGS) $^ $(LIBS) -o $@

SOURCES      := $(sort $(shell find lib certs webhook -name "*.c"))
TEST_SOURCES := $(wildcard test/unit/*.c test/sim/*.c test/sim/*/*.c test/fuzz/*.c test/bench/*.c)
ALL_C        := $(SOURCES) $(TEST_SOURCES) $(wildcard test/e2e/harness/*.c)
HEADERS      := $(wildcard test/*.h $(addsuffix *.h,$(sort $(dir $(SOURCES) $(TEST_SOURCES)))))

objects  = $(patsubst %.c,$(BUILD)/%.o,$(1))
programs = $(patsubst %.c,$(BUILD)/%,$(filter $(1),$(TEST_SOURCES)))
BINARY  := $(BUILD)/spark-gang
RELEASE := $(BUILD)/release
LIBRARY := $(BUILD)/libspark-gang.a
UNITS   := $(call programs,test/unit/test_%)
SIM     := $(BUILD)/test/sim/sim
FUZZERS := $(call programs,test/fuzz/fuzz_%)
BENCHES := $(call programs,test/bench/%)
PYTEST  := SPARK_GANG=$(abspath $(BINARY)) $(PYTHON) -m pytest -ra

## Build

all: $(BINARY) ## build the program

release: ## build it with link-time optimisation, in build/release
	$(MAKE) BUILD=$(RELEASE) CFLAGS='$(CFLAGS) -flto=auto' all $(ALSO)

clean: ## remove what was built
	$(RM) -r $(BUILD)

# Rewritten only when the flags change, which then rebuilds everything.
$(BUILD)/flags: FORCE
	@pkg-config --exists --print-errors $(PACKAGES) || \
	    { echo "Libraries are missing. On Debian or Ubuntu, run: scripts/setup.sh build" >&2; exit 1; }
	@mkdir -p $(@D)
	@echo $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(ALL_LDFLAGS) > $@.new
	@if cmp -s $@.new $@; then $(RM) $@.new; else mv $@.new $@; fi

# V=1 shows the commands, and -s not even their targets.
quietly = $(if $(V),,@$(if $(findstring s,$(firstword -$(MAKEFLAGS))),,echo '  $(1) $@';))

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(call quietly,CC) $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

# An archive too, so that a test that replaces part of the library links only the helpers it uses.
UNIT_SUPPORT := $(BUILD)/test/unit/support.a
$(UNIT_SUPPORT): $(call objects,$(filter-out test/unit/test_%,$(filter test/unit/%,$(TEST_SOURCES))))
$(LIBRARY): $(call objects,$(filter-out webhook/main.c,$(SOURCES)))
$(LIBRARY) $(UNIT_SUPPORT):
	$(call quietly,AR) $(RM) $@ && $(AR) qcs $@ $^

$(BINARY): $(BUILD)/webhook/main.o $(LIBRARY)
	$(call quietly,LD) $(LINK)

$(UNITS): %: %.o $(UNIT_SUPPORT) $(LIBRARY)
	$(call quietly,LD) $(LINK) $(shell pkg-config --libs check)

$(SIM): $(call objects,$(filter test/sim/%,$(TEST_SOURCES))) $(LIBRARY)
	$(call quietly,LD) $(LINK)

$(FUZZERS): %: %.o $(LIBRARY)
	$(call quietly,LD) $(LINK) -fsanitize=fuzzer

$(BENCHES): %: %.o $(LIBRARY)
	$(call quietly,LD) $(LINK)

# The upgrade test runs release 0.2.0's own program and chart. A clone that lacks them skips it.
OLD_COMMIT  := 13d5739e54fe4a6a8ef1b4962d0cfd45a55c5738
OLD_RELEASE := $(BUILD)/0.2.0
$(OLD_RELEASE)/spark-gang:
	+@if git cat-file -e $(OLD_COMMIT) 2>/dev/null; then \
	    mkdir -p $(@D) && git archive $(OLD_COMMIT) Makefile lib certs webhook charts | tar -xC $(@D) && \
	    $(SUBMAKE) -s -C $(@D) BUILD=. SANITIZE= WERROR= CFLAGS=-O0 all; \
	else echo "Release 0.2.0 is not in this clone, so the upgrade from it is not tested." >&2; fi

fuzzers: $(FUZZERS)
benches: $(BENCHES)

# What needs set-up builds in a second make, which finds the libraries that were just installed.
JOBS   ?= $(shell nproc)
SUBMAKE = $(MAKE) $(if $(filter -j%,$(MAKEFLAGS)),,-j$(JOBS))

## Try

demo: ## set up, then show what happens to the sample jobs; needs no cluster
	@scripts/setup.sh demo
	+@$(SUBMAKE) -s all
	@$(PYTHON) scripts/demo.py $(BINARY) $(BUILD)/certs

run: $(BINARY) ## serve examples/ on https://localhost:8443 until interrupted
	$(BINARY) certs $(BUILD)/certs
	$(BINARY) serve --manifests examples --tls-cert $(BUILD)/certs/tls.crt --tls-key $(BUILD)/certs/tls.key

## Check

test: ## set up, then run the unit tests, the simulator and the end-to-end tests, and fuzz briefly
	@scripts/setup.sh test
	+@$(SUBMAKE) all $(UNITS) $(SIM)
	@$(MAKE) test-unit
	@$(MAKE) test-sim
	@$(MAKE) test-e2e
ifndef SANITIZE
	@$(MAKE) fuzz FUZZ_SECONDS=3
endif

test-unit: $(UNITS) ## run the unit tests
	@failed=0; for unit in $^; do $$unit || failed=1; done; exit $$failed

test-sim: $(SIM) ## simulate SEEDS random clusters with spark-gang and without, starting at SEED
	@$(SIM) $(or $(SEED),1) $(SEEDS)
	@$(SIM) --kueue $(or $(SEED),1) $(SEEDS)

# The API servers spend much of their time collecting garbage, so GOGC trades memory for it.
test-e2e: $(if $(findstring not slow,$(MARKERS)),,$(OLD_RELEASE)/spark-gang)
test-e2e: $(BINARY) ## run the tests against a real API server; takes E2E, MARKERS, WORKERS, PYTEST_ARGS
	GOGC=300 $(PYTEST) $(E2E) -n $(WORKERS) -m '$(MARKERS)' $(PYTEST_ARGS)

test-model: $(BINARY) ## run random jobs under faults until STARTS have started; takes SEED
	MODEL_STARTS=$(STARTS) MODEL_SEED=$(or $(SEED),$$(date +%s)) \
	    $(PYTEST) test/e2e/test_model.py test/e2e/kueue/test_kueue_model.py -s $(PYTEST_ARGS)

test-spark: ## set up, then submit jobs with the real spark-submit
	@scripts/setup.sh test spark
	+@$(SUBMAKE) test-e2e MARKERS=spark WORKERS=0

# A variable of the environment must not choose the cluster.
ifneq ($(origin CONTEXT),command line)
override CONTEXT :=
endif
NEED_PEERS = $(if $(PEERS),,$(error name the directory of the schedulers' binaries: make $@ PEERS=DIR))

test-scenarios: $(BINARY) $(SIM) ## run jobs under the real schedulers, whose binaries are in PEERS=DIR
	$(NEED_PEERS)
	SIM=$(abspath $(SIM)) PEERS=$(abspath $(PEERS)) $(PYTEST) test/scenarios $(PYTEST_ARGS)

test-cluster: ## set up, then run real jobs on a node: of CONTEXT=NAME with REGISTRY=HOST/PATH, or its own with PEERS=DIR
	$(if $(CONTEXT),$(if $(REGISTRY),,$(error name a registry that $(CONTEXT) pulls from: REGISTRY=HOST/PATH)),$(NEED_PEERS))
	@scripts/setup.sh cluster $(if $(CONTEXT),,node)
	+@$(SUBMAKE) release $(OLD_RELEASE)/spark-gang
	OLD_RELEASE=$(abspath $(OLD_RELEASE)) PEERS=$(abspath $(PEERS)) $(PYTEST) test/cluster -v \
	    $(if $(CONTEXT),--context='$(CONTEXT)' --registry='$(REGISTRY)') $(PYTEST_ARGS)

fuzz: ## set up, then run each fuzzer for FUZZ_SECONDS
	@scripts/setup.sh fuzz
	+@$(SUBMAKE) CC=clang BUILD=$(BUILD)/fuzz SANITIZE=fuzzer-no-link,address,undefined fuzzers
	@scripts/fuzz.sh $(BUILD)/fuzz $(FUZZ_SECONDS)

bench: ## set up, then measure; OPERATOR=PATH also measures that spark-operator binary
	@scripts/setup.sh test
	+@$(SUBMAKE) release ALSO=benches
	SPARK_GANG=$(abspath $(RELEASE)/spark-gang) OPERATOR=$(abspath $(OPERATOR)) \
	    $(PYTHON) test/bench/run.py $(BENCH_ARGS)

bench-gains: $(BINARY) ## time a backlog under the real schedulers in PEERS=DIR; takes SEED, GAINS_ARGS
	$(NEED_PEERS)
	SPARK_GANG=$(abspath $(BINARY)) PEERS=$(abspath $(PEERS)) \
	    $(PYTHON) test/bench/gains/run.py $(BUILD)/gains --seed $(or $(SEED),1) $(GAINS_ARGS)

bench-growth: $(BINARY) ## time a job that grows large under the real Kueue in PEERS=DIR
	$(NEED_PEERS)
	SPARK_GANG=$(abspath $(BINARY)) PEERS=$(abspath $(PEERS)) $(PYTHON) test/bench/growth.py

lint: ## set up, then run every linter
	@scripts/setup.sh lint
	+@$(SUBMAKE) -k -O lint-format lint-chart lint-scripts lint-layers lint-jansson \
	    $(addprefix tidy/,$(ALL_C))

format: ## format the C and the Python in place
	clang-format -i $(ALL_C) $(HEADERS)
	ruff format --quiet .

docs: $(BINARY) ## write the flags of the man page and docs/settings.md from the option tables
	$(PYTHON) scripts/manual.py $(BINARY) docs

lint-format:
	@clang-format --dry-run --Werror $(ALL_C) $(HEADERS)

lint-chart:
	helm lint --quiet --strict charts/spark-gang

lint-scripts:
	shellcheck .ci/run scripts/*.sh test/cluster/*/*.sh
	ruff check --quiet .
	ruff format --check --quiet .

lint-layers: $(call objects,$(SOURCES))
	@scripts/check-layers.sh $^

lint-jansson:
	@scripts/check-jansson.sh $(ALL_C) $(HEADERS)

# The analyzer follows this many steps in each function. Its own default, 225000, takes four times as long.
TIDY_STEPS ?= 30000

tidy/%: FORCE
	$(call quietly,TIDY) clang-tidy --quiet $* -- $(ALL_CPPFLAGS) -std=gnu11 -fno-caret-diagnostics \
	    -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS)

## Ship

install: $(BINARY) ## install the program, its kubectl plugin link and its man page under PREFIX
	install -D -m 755 $(BINARY) '$(DESTDIR)$(PREFIX)/bin/spark-gang'
	ln -sf spark-gang '$(DESTDIR)$(PREFIX)/bin/kubectl-spark_gang'
	install -D -m 644 docs/spark-gang.1 '$(DESTDIR)$(PREFIX)/share/man/man1/spark-gang.1'

uninstall: ## remove them
	cd '$(DESTDIR)$(PREFIX)' && $(RM) bin/spark-gang bin/kubectl-spark_gang share/man/man1/spark-gang.1

# buildah packs the program as built here, so it pulls nothing. docker and podman build it inside
# the Dockerfile's base image, so they need no compiler or libraries here.
ENGINE ?= buildah

image: ## build the image IMAGE:TAG with ENGINE (buildah, podman or docker)
ifeq ($(ENGINE),buildah)
	@scripts/setup.sh image
	+@$(SUBMAKE) release
	$(RM) -r $(RELEASE)/rootfs
	scripts/rootfs.sh $(RELEASE)/spark-gang $(RELEASE)/rootfs
	sed '/^FROM scratch$$/,$$!d; s|--from=build /rootfs|rootfs|' Dockerfile > $(RELEASE)/Containerfile
	buildah build --isolation chroot --file $(RELEASE)/Containerfile --tag $(IMAGE):$(TAG) $(RELEASE)
else
	$(ENGINE) build --tag $(IMAGE):$(TAG) .
endif

push: image ## build the image and push it; set IMAGE=REGISTRY/spark-gang
	$(ENGINE) push $(IMAGE):$(TAG)

dist: ## pack the committed sources as build/spark-gang-VERSION.tar.gz
	@mkdir -p $(BUILD)
	git archive --prefix=spark-gang-$(VERSION)/ --output=$(BUILD)/spark-gang-$(VERSION).tar.gz HEAD

chart: ## pack the chart as build/spark-gang-VERSION.tgz
	helm package charts/spark-gang --destination $(BUILD)

help:
	@awk -F ':.*## ' '/^## / { print substr($$0, 4) } NF == 2 && /^[a-z]/ { printf "  %-16s%s\n", $$1, $$2 }' Makefile

.PHONY: all release clean fuzzers benches demo run test test-unit test-sim test-e2e test-model test-spark \
        test-scenarios test-cluster fuzz bench lint format docs lint-format lint-chart lint-scripts lint-layers \
        lint-jansson bench-gains bench-growth install uninstall image push dist chart help FORCE
.DELETE_ON_ERROR:
-include $(patsubst %.c,$(BUILD)/%.d,$(SOURCES) $(TEST_SOURCES))

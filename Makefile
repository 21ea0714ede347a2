BUILD_PACKAGES = gcc pkg-config libssl-dev zlib1g-dev
TEST_PACKAGES = $(BUILD_PACKAGES) openssh-client openssh-server ibsim-utils opensm infiniband-diags tcsh fish libfaketime prometheus prometheus-node-exporter curl openssl
SCENARIO ?= dirty-lane
FUZZ_SECONDS ?= 180
PYTHON_SOURCE = benches/*.py benches/pasted-ports fuzz/seed
MACHINE := $(shell uname -m)
OTHER := $(filter-out $(MACHINE),x86_64 aarch64)

.PHONY: demo install dist dist-cross test test-build test-slow test-slurm test-sudo test-sudo-rs test-pytorch test-rdma test-kubernetes test-victoria-metrics test-dist test-dist-cross fuzz lint docs demo-captures scoreboard bench build-packages test-packages

demo: build-packages
	cargo run --locked --quiet -- demo $(SCENARIO)

install: build-packages
	cargo install --locked --path .

dist: build-packages
	@scripts/need-packages jq dpkg-dev rpm
	rm -rf target/dist
	binary=$$(scripts/build-static $(MACHINE)) && scripts/dist $$binary target/dist $(MACHINE)

# For arm64 on an x86-64 machine, and the other way round. It needs Debian or Ubuntu.
dist-cross: build-packages
	@scripts/need-packages jq dpkg-dev rpm qemu-user
	rm -rf target/dist-cross
	binary=$$(scripts/build-static $(OTHER)) && scripts/dist $$binary target/dist-cross $(OTHER)

# Most end-to-end tests wait out a window, so more of them run at once than there are cores.
test: test-build
	cargo test --locked --workspace -- --test-threads 6

test-build: test-packages
	RUSTC_WRAPPER=$(CURDIR)/scripts/plain-harness cargo test --locked --workspace --no-run

test-slow: test-packages
	cargo test --locked --workspace --test e2e -- --ignored --test-threads 6 --skip sudo:: --skip victoria_metrics

test-slurm: test-packages
	@scripts/need-packages iproute2 munge slurmctld slurmd slurm-client
	cargo test --locked --workspace --test slurm --no-run
	scripts/with-slurm cargo test --locked --offline --workspace --test slurm

test-sudo: test-packages
	@scripts/need-packages sudo
	cargo test --locked --workspace --test e2e -- --ignored sudo::

# The same tests under sudo-rs, which is built in target/ and never installed on the system.
test-sudo-rs: test-packages
	@scripts/need-packages sudo
	@test -e /usr/include/security/pam_appl.h || scripts/need-packages libpam0g-dev
	cargo install --locked --debug --root target/sudo-rs sudo-rs@0.2.15 --bin sudo --bin visudo
	SUDO_UNDER_TEST=$(CURDIR)/target/sudo-rs/bin cargo test --locked --workspace --test e2e -- --ignored sudo::

test-victoria-metrics: test-packages
	@scripts/need-packages victoria-metrics
	cargo test --locked --workspace --test e2e -- --ignored victoria_metrics

test-rdma: test-packages
	@scripts/need-packages qemu-system-x86 busybox-static perftest ibverbs-providers ibverbs-utils iproute2 ethtool cpio python3
	cargo build --locked
	python3 -B tests/rdma/guests.py target/rdma
	unshare --map-root-user --net python3 -B tests/rdma/test_traffic.py target/debug/fabric-doctor target/rdma

# It needs root, and micromamba.
test-kubernetes: test-packages
	@scripts/need-packages iproute2 python3
	tests/kubernetes/install target/kubernetes
	cargo build --locked --workspace
	python3 -B tests/kubernetes/test_cluster.py target/kubernetes target/debug

# PYTHON may be any that has PyTorch 2.8 or later.
PYTHON ?= target/pytorch/bin/python
test-pytorch: build-packages $(PYTHON)
	@scripts/need-packages iproute2 jq
	cargo build --locked
	rm -rf target/pytorch-jobs
	scripts/on-loopback tests/pytorch/run $(PYTHON) target/debug/fabric-doctor target/pytorch-jobs

target/pytorch/bin/python:
	micromamba create --yes --quiet --prefix $(CURDIR)/target/pytorch --channel conda-forge pytorch-cpu numpy

# The install from git takes what is committed.
test-dist: dist test-packages
	@scripts/need-packages cpio busybox-static
	cargo build --locked --workspace
	scripts/try-bare-root target/debug/fabric-doctor-lab target/$(MACHINE)-unknown-linux-gnu/release/fabric-doctor
	cargo install --locked --git file://$(CURDIR) --root target/from-git --force fabric-doctor
	scripts/try-install target/debug/fabric-doctor-lab target/dist/* target/from-git/bin/fabric-doctor
	cargo package --locked --workspace --exclude fabric-doctor-lab --exclude fabric-doctor-scoreboard --exclude sweep-rig

test-dist-cross: dist-cross test-packages
	@scripts/need-packages cpio
	cargo build --locked --workspace
	QEMU=qemu-$(OTHER) scripts/try-install target/debug/fabric-doctor-lab target/dist-cross/*

fuzz: build-packages
	@scripts/need-packages g++ python3
	@command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz
	fuzz/run $(FUZZ_SECONDS)

lint: build-packages
	@scripts/need-packages flake8 mypy
	flake8 --max-line-length 120 $(PYTHON_SOURCE) tests/pytorch tests/rdma tests/kubernetes
	mypy --strict --scripts-are-modules --cache-dir target/mypy $(PYTHON_SOURCE)
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --test slurm -- -D warnings

# Rewrites the pages that are generated from the runbooks and the record's types.
docs: test-packages
	UPDATE_DOCS=1 cargo test --locked --workspace --test e2e -- stale schema_is

demo-captures: test-packages
	cargo run --locked --example record_demo

scoreboard: build-packages
	cargo run --locked --profile scoreboard -p fabric-doctor-scoreboard -- --check --traffic 1000
	cargo run --locked --profile scoreboard -p fabric-doctor-scoreboard -- --check

bench: test-packages
	@scripts/need-packages time jq iproute2 clustershell
	cargo build --locked --release --workspace
	benches/one-host
	benches/sweep
	benches/kubernetes.py
	benches/merge
	benches/sampler
	benches/rank_files.py
	cargo bench --locked --workspace --bench correlate
	cargo bench --locked --workspace --bench growth
	cargo bench --locked --workspace --bench history
	benches/pasted-ports

build-packages:
	@scripts/need-packages $(BUILD_PACKAGES)

test-packages:
	@scripts/need-packages $(TEST_PACKAGES)

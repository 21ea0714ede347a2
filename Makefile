BUILD_PACKAGES = gcc pkg-config libssl-dev zlib1g-dev
TEST_PACKAGES = $(BUILD_PACKAGES) openssh-client openssh-server ibsim-utils opensm infiniband-diags
SCENARIO ?= dirty-lane

.PHONY: demo install test test-slurm lint docs demo-captures scoreboard bench build-packages test-packages

demo: build-packages
	cargo run --locked --quiet -- demo $(SCENARIO)

install: build-packages
	cargo install --locked --path .

# Most end-to-end tests wait out a window, so more of them run at once than there are cores.
test: test-packages
	cargo test --locked --workspace -- --test-threads 4

test-slurm: test-packages
	@scripts/need-packages iproute2 munge slurmctld slurmd slurm-client
	cargo test --locked --workspace --test slurm --no-run
	scripts/with-slurm cargo test --locked --offline --workspace --test slurm

lint: build-packages
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --test slurm -- -D warnings

# Rewrites the pages that are generated from the runbooks and the record's types.
docs: test-packages
	UPDATE_DOCS=1 cargo test --locked --workspace --test e2e -- stale schema_is

demo-captures: build-packages
	cargo run --locked --example record_demo

scoreboard: build-packages
	cargo run --locked --profile scoreboard -p fabric-doctor-scoreboard -- --check

bench: test-packages
	@scripts/need-packages time jq iproute2 clustershell
	cargo build --locked --release --workspace
	benches/one-host
	benches/pasted-ports
	benches/sweep
	benches/merge

build-packages:
	@scripts/need-packages $(BUILD_PACKAGES)

test-packages:
	@scripts/need-packages $(TEST_PACKAGES)

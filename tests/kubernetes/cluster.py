"""A real cluster of two nodes, whose tools are the lab's fakes.

It lives in namespaces of its own, where root is an ordinary user of the machine: a kubelet that is
truly root changes the machine's sysctls. There is no route out, and all ends with its first process.
"""

import hashlib
import io
import json
import os
import secrets
import shutil
import subprocess
import tarfile
import tempfile
import time
from pathlib import Path

OWNER = 300000
IMAGE = "registry.example/fabric-doctor:0.2.0"
NODES = ["gpu001", "gpu002"]
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def until(condition, what, seconds=90):
    end = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < end, f"never happened: {what}"
        time.sleep(0.3)
    return found


class Cluster:
    def __init__(self, programs, built, scenario):
        self.home = Path(tempfile.mkdtemp(prefix="cluster-"))
        for name in ["programs", "built"]:
            (self.home / name).mkdir()
        shutil.copy(scenario, self.home / "scenario.toml")
        os.chown(self.home, OWNER, OWNER)
        self.children = []
        # The checkout may be in a folder that only root can enter.
        self.holder = subprocess.Popen([
            "unshare", "--mount", "sh", "-ec",
            'mount --bind "$1" "$0/programs"; mount --bind "$2" "$0/built"; cd "$0"; '
            "exec unshare --user --mount --net --pid --uts --ipc --fork --kill-child sleep 3600",
            self.home, programs, built])
        children = Path(f"/proc/{self.holder.pid}/task/{self.holder.pid}/children")
        until(lambda: Path(f"/proc/{self.holder.pid}/comm").read_text() == "unshare\n"
              and os.readlink(f"/proc/{self.holder.pid}/ns/user") != os.readlink("/proc/self/ns/user")
              and children.read_text(), "the namespaces")
        self.first = children.read_text().strip()
        for ids in ["uid_map", "gid_map"]:
            Path(f"/proc/{self.first}/{ids}").write_text(f"0 {OWNER} 65536")
        folders = ["built", "programs/conda/bin", "programs/debian/usr/bin", "programs/debian/usr/sbin"]
        path = ":".join([str(self.home / it) for it in folders] + [PATH])
        self.environment = {"PATH": path, "HOME": str(self.home), "KUBECONFIG": str(self.home / "admin")}

    def close(self):
        self.holder.kill()
        for child in [self.holder] + self.children:
            child.wait()
        shutil.rmtree(self.home)

    def inside(self, words):
        return ["nsenter", "--all", "--target", self.first, f"--wdns={self.home}", *map(str, words)]

    def run(self, *words, text=None, check=True):
        done = subprocess.run(self.inside(words), input=text or "", env=self.environment, text=True, timeout=300,
                              capture_output=True)
        assert not (check and done.returncode), f"{words}: {done.stdout}{done.stderr}"
        return done

    def spawn(self, name, *words, **more):
        with open(self.home / f"{name}.log", "w") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log} | more
            self.children.append(subprocess.Popen(self.inside(words), env=self.environment, text=True, **streams))
        return self.children[-1]

    def kubectl(self, line, text=None):
        return self.run("kubectl", *line.split(), text=text).stdout

    def write(self, name, content):
        self.run("sh", "-c", 'mkdir -p "$(dirname "$0")"; cat >"$0"', name,
                 text=content if isinstance(content, str) else json.dumps(content))

    def start(self):
        # The lab's sshd refuses an account whose entry it cannot read.
        self.write("shadow", "root:*:::::::\n")
        self.run("mount", "--bind", "shadow", "/etc/shadow")
        self.run("sh", "-ec", "mount -t proc proc /proc; mount -t tmpfs none /run; mkdir /run/sshd; "
                 "mount --make-rshared /; ip link set lo up")
        self.start_lab()
        self.start_control_plane()
        self.write_image()
        for number, node in enumerate(NODES, 1):
            self.start_node(number, node)
        until(lambda: self.kubectl("get nodes --no-headers").count(" Ready") == len(NODES), "two nodes")
        until(lambda: "default" in self.kubectl("get serviceaccounts"), "a service account")

    def start_lab(self):
        self.lab = self.spawn("lab", "fabric-doctor-lab", "scenario.toml", stdin=subprocess.PIPE)
        said = until(lambda: "Type mend" in (text := (self.home / "lab.log").read_text()) and text, "the lab")
        self.ssh_config = said.split("SSH config:")[1].split()[0]

    def tell_lab(self, command):
        print(command, file=self.lab.stdin, flush=True)

    def start_control_plane(self):
        self.run("openssl", *"req -x509 -newkey rsa:2048 -nodes -subj /CN=api -keyout key -out certificate".split())
        tokens = {"admin": secrets.token_hex(), "on-call": secrets.token_hex(), "guest": secrets.token_hex()}
        groups = {"admin": "system:masters"}
        self.write("tokens", "".join(f"{token},{it},{it},{groups.get(it, it)}\n" for it, token in tokens.items()))
        server = {"server": "https://127.0.0.1:6443", "certificate-authority": f"{self.home}/api/apiserver.crt"}
        self.write("admin", {
            "apiVersion": "v1", "kind": "Config", "current-context": "admin",
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": it, "user": {"token": token}} for it, token in tokens.items()],
            "contexts": [{"name": it, "context": {"cluster": "lab", "user": it}} for it in tokens]})
        self.spawn("etcd", "etcd", "--data-dir=etcd", "--unsafe-no-fsync")
        self.spawn("api", "kube-apiserver", *"""
            --etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1 --advertise-address=127.0.0.1
            --endpoint-reconciler-type=none --cert-dir=api --token-auth-file=tokens --authorization-mode=RBAC
            --allow-privileged --service-cluster-ip-range=10.96.0.0/24 --service-account-issuer=lab
            --service-account-key-file=key --service-account-signing-key-file=key --kubelet-client-key=key
            --kubelet-client-certificate=certificate --kubelet-preferred-address-types=InternalIP""".split())
        until(lambda: self.run("kubectl", "get", "--raw=/readyz", check=False).stdout == "ok", "the API server")
        alone = ["--kubeconfig=admin", "--leader-elect=false", "--secure-port=0"]
        self.spawn("scheduler", "kube-scheduler", *alone)
        self.spawn("controllers", "kube-controller-manager", *alone, "--service-account-private-key-file=key",
                   "--root-ca-file=api/apiserver.crt", "--flex-volume-plugin-dir=flex")

    def write_image(self):
        """BusyBox, and the product with the libraries that it needs."""
        def archive(files, links=()):
            packed = io.BytesIO()
            with tarfile.open(fileobj=packed, mode="w") as tar:
                for name, content in files.items():
                    entry = tarfile.TarInfo(name)
                    entry.size, entry.mode = len(content), 0o755
                    tar.addfile(entry, io.BytesIO(content))
                for name in links:
                    entry = tarfile.TarInfo(f"bin/{name}")
                    entry.type, entry.linkname = tarfile.SYMTYPE, "busybox"
                    tar.addfile(entry)
            return packed.getvalue()

        root = Path(f"/proc/{self.first}/root{self.home}")
        busybox, product = root / "programs/debian/bin/busybox", root / "built/fabric-doctor"
        needed = subprocess.run(["ldd", product], capture_output=True, text=True).stdout.split()
        files = {name[1:]: Path(name).read_bytes() for name in needed if name.startswith("/")}
        files |= {"bin/busybox": busybox.read_bytes(), "bin/fabric-doctor": product.read_bytes()}
        applets = set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}
        layer = archive(files, applets)
        config = {"architecture": "amd64", "os": "linux", "config": {"Env": [f"PATH={PATH}"], "Cmd": ["sleep", "3600"]},
                  "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}}
        manifest = [{"Config": "config.json", "Layers": ["layer.tar"], "RepoTags": [IMAGE]}]
        (self.home / "image.tar").write_bytes(archive({
            "layer.tar": layer, "config.json": json.dumps(config).encode(),
            "manifest.json": json.dumps(manifest).encode()}))

    def start_node(self, number, node):
        own, address = self.home / node, f"10.99.0.{number}"
        self.write(f"{node}/cni/lab.conflist", {"cniVersion": "0.4.0", "name": "lab", "plugins": [
            {"type": "ptp", "ipam": {"type": "host-local", "subnet": f"10.88.{number}.0/24"}}]})
        self.write(f"{node}/containerd.toml", f"""
            version = 2
            root = "{own}/containerd"
            disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
            [plugins."io.containerd.grpc.v1.cri"]
            sandbox_image = "{IMAGE}"
            disable_apparmor = true
            disable_cgroup = true
            restrict_oom_score_adj = true
            cni = {{ bin_dir = "{self.home}/programs/debian/usr/lib/cni", conf_dir = "{own}/cni" }}
            """)
        self.write(f"{node}/kubelet.json", {
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "address": address, "healthzPort": 0, "resolvConf": "", "volumePluginDir": f"{own}/volumes",
            "authentication": {"webhook": {"enabled": False}, "x509": {"clientCAFile": f"{self.home}/certificate"}},
            "authorization": {"mode": "AlwaysAllow"}, "featureGates": {"KubeletInUserNamespace": True},
            "cgroupsPerQOS": False, "enforceNodeAllocatable": [], "failSwapOn": False, "oomScoreAdj": 0,
            "localStorageCapacityIsolation": False, "makeIPTablesUtilChains": False,
            "imageGCHighThresholdPercent": 100, "evictionHard": {"memory.available": "1Mi"},
            "containerLogMaxSize": "64Ki", "containerLogMonitorInterval": "3s"})
        # It stands in for the node's /bin/sh, and so reaches the lab's device as a login would.
        lab = Path(self.ssh_config).parent
        in_the_lab = self.run("ssh", "-G", "-F", self.ssh_config, node).stdout.split("\nhostname ")[1].split()[0]
        self.write(f"{node}/sh", f"""#!{own}/real/sh
            [ -z "$SSH_CONNECTION" ] || exec {own}/real/sh "$@"
            SSH_CONNECTION='- - {in_the_lab} -' SSH_ORIGINAL_COMMAND=$2 exec {lab}/lab-dispatch""")
        self.spawn(node, "unshare", "--mount", "--uts", "sh", "-ec", f"""
            mount --make-rshared /
            hostname {node}
            for own in /run /var/lib /var/log; do mount -t tmpfs none $own; done
            install -D /bin/sh {own}/real/sh
            chmod +x {own}/sh
            mount --bind {own}/sh /bin/sh
            ip address add {address}/32 dev lo
            containerd --config {own}/containerd.toml &
            until ctr --namespace k8s.io images import image.tar; do sleep 0.5; done
            exec kubelet --config {own}/kubelet.json --kubeconfig admin --node-ip {address}""")

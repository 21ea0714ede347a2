"""Three QEMU guests with soft-RoCE and a real sshd, on one bridge. Needs a network namespace of its own."""

import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

HOSTS = ["node1", "node2", "node3"]
# The shaper sets the rate, so that the guests' slow CPUs do not.
RATE = "10mbit"
MTU = 4200
MODULES = """virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci failover net_failover virtio_net
    crc32_generic udp_tunnel ip6_udp_tunnel ib_core ib_uverbs rdma_rxe sch_netem""".split()
PROGRAMS = "sshd ib_write_bw ibv_devinfo rdma ip tc ethtool grep timeout".split()
INIT = f"""#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
for module in {" ".join(MODULES)}; do insmod /modules/$module.ko; done
hostname node$node
ip link set lo up
ip link set eth0 mtu {MTU} up; ip address add 192.0.2.$node/24 dev eth0
ip link set eth1 up; ip address add 198.51.100.$node/24 dev eth1; ip route add default via 198.51.100.254
/usr/bin/rdma link add rxe0 type rxe netdev eth0
exec /usr/bin/sshd -D -e -f /etc/sshd_config
"""


def run(line, **options):
    return subprocess.run(line, shell=True, check=True, text=True, stdout=subprocess.PIPE, **options).stdout


def kernel(folder):
    """Debian's, unpacked and not installed."""
    if not (folder / "kernel").exists():
        package = re.search(r"linux-image-\d\S+", run("apt-cache depends linux-image-amd64"))[0]
        run(f"apt-get download {package} && dpkg-deb -x {package}_*.deb part && mv part kernel && rm *.deb", cwd=folder)
    return folder / "kernel"


def build(folder):
    root = folder / "root"
    shutil.rmtree(root, ignore_errors=True)
    for name in "bin dev etc/libibverbs.d modules proc root run/sshd sys tmp usr/bin".split():
        (root / name).mkdir(parents=True)
    for module in MODULES:
        shutil.copy(next(kernel(folder).rglob(f"{module}.ko")), root / "modules")
    programs = [shutil.which(name, path="/usr/sbin:/usr/bin:/sbin:/bin") for name in PROGRAMS]
    provider = next(Path("/usr/lib").glob("*/libibverbs/librxe-*.so"))
    for program in programs:
        shutil.copy(program, root / "usr/bin")
    libraries = re.findall(r"(/\S+) \(0x", run(f"ldd {' '.join(programs)} {provider}"))
    for file in {*libraries, str(provider), "/etc/libibverbs.d/rxe.driver", "/bin/busybox"}:
        (root / file[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, root / file[1:])
    for key in ["key", "root/etc/host_key"]:
        run(f"rm -f {key} && ssh-keygen -q -t ed25519 -N '' -f {key}", cwd=folder)
    files = {
        root / "init": INIT,
        root / "etc/passwd": "root::0:0::/root:/bin/sh\nsshd:x:100:100::/run/sshd:/bin/false\n",
        root / "etc/keys": (folder / "key.pub").read_text(),
        root / "etc/sshd_config": "HostKey /etc/host_key\nAuthorizedKeysFile /etc/keys\nStrictModes no\n",
        folder / "known_hosts": "198.51.100.* " + (root / "etc/host_key.pub").read_text(),
        folder / "ssh_config": "".join(f"Host {host}\n HostName 198.51.100.{host[-1]}\n" for host in HOSTS)
        + f"Host *\n User root\n IdentityFile {folder}/key\n UserKnownHostsFile {folder}/known_hosts\n",
    }
    for path, text in files.items():
        path.write_text(text)
    run("chmod +x init && find . | cpio --quiet -o -H newc -R 0:0 > ../initramfs", cwd=root)


def shape(host, rate=RATE, mtu=MTU):
    """What the bridge passes on to a host."""
    run(f"ip link set rail-{host} mtu {mtu}")
    run(f"tc qdisc replace dev rail-{host} root tbf rate {rate} burst 16kb limit 256kb")


def ssh(folder, host, line):
    return subprocess.run(
        ["ssh", "-F", folder / "ssh_config", "-o", "ConnectTimeout=10", host, line], text=True, capture_output=True
    )


@contextmanager
def running(folder):
    assert run("ip -o link").count("state UP") == 0, "this is no new network namespace"
    run("for bridge in rail logins; do ip link add $bridge up type bridge; done")
    run("ip address add 198.51.100.254/24 dev logins")
    guests = []
    try:
        for number, host in enumerate(HOSTS, 1):
            words = f"qemu-system-x86_64 -accel tcg -cpu Nehalem -m 256 -display none -serial file:{folder}/{host}.log"
            for index, bridge in enumerate(["rail", "logins"]):
                run(f"ip tuntap add {bridge}-{host} mode tap && ip link set {bridge}-{host} master {bridge} up")
                words += f" -netdev tap,id={bridge},ifname={bridge}-{host},script=no,downscript=no"
                words += f" -device virtio-net-pci,netdev={bridge},mac=52:54:00:00:0{index}:0{number},romfile="
            shape(host)
            boot = ["-kernel", next(kernel(folder).glob("boot/vmlinuz-*")), "-initrd", folder / "initramfs"]
            boot += ["-append", f"console=ttyS0 quiet cryptomgr.notests node={number}"]
            guests.append(subprocess.Popen([*words.split(), *boot]))
        deadline = time.monotonic() + 300
        while any(ssh(folder, host, "true").returncode for host in HOSTS):
            assert time.monotonic() < deadline, f"the guests did not start; see {folder}/node1.log"
            time.sleep(2)
        yield
    finally:
        for guest in guests:
            guest.kill()
            guest.wait()


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
    build(Path(sys.argv[1]).resolve())

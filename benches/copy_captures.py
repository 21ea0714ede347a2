#!/usr/bin/env python3
"""copy_captures.py GROUP ALL HOSTS FEW: renames copies of one group's captures, to make a fleet of them."""

import hashlib
import sys
from pathlib import Path

DIGEST_FIELD = b',"sha256":"'


def main(group: Path, fleet: Path, hosts: int, few: int) -> None:
    originals = sorted(group.iterdir())
    for first, original in enumerate(originals, 1):
        text = original.read_bytes().rpartition(DIGEST_FIELD)[0]
        for number in range(first, hosts + 1, len(originals)):
            copy = text.replace(original.stem.encode(), b"gpu%05d" % number)
            copy = copy.replace(b"leaf-g000", b"leaf-g%03d" % ((number - 1) // len(originals)))
            digest = hashlib.sha256(copy).hexdigest().encode()
            folder = fleet / ("few" if number <= few else "rest")
            (folder / f"gpu{number:05d}.json").write_bytes(copy + DIGEST_FIELD + digest + b'"}\n')


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))

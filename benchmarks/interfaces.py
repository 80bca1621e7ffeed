"""Time every interface that users call, on small and large inputs, and print one table. All take about 15 minutes."""

import argparse
from collections.abc import Callable, Mapping
from pathlib import Path

import api
import check
import community
import desk
import history
import long_posts
import rewrites
import stream
import traffic

from tonedown.app import show

_INTERFACES: dict[str, Callable[[Path], Mapping[str, object]]] = {
    "stream": stream.measure,
    "http": api.measure,
    "check": check.measure,
    "long-posts": long_posts.measure,
    "rules": community.measure,
    "rewrites": rewrites.measure,
    "desk": lambda _: desk.measure(),
    "report": lambda _: history.measure(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[traffic.DATA])
    parser.add_argument("--only", nargs="+", choices=_INTERFACES, default=_INTERFACES, help="by default, all")
    arguments = parser.parse_args()
    data, rows = arguments.data or traffic.downloaded(*stream.CORPORA.values()), list[dict[str, object]]()
    try:
        for name in arguments.only:
            rows += ({"interface": name, "measure": m, "figure": v} for m, v in _INTERFACES[name](data).items())
    finally:
        show.table("Interfaces", rows)


if __name__ == "__main__":
    main()

"""Time every interface that users call, on small and large inputs, and print one table. All take about 15 minutes."""

import argparse
from collections.abc import Callable, Mapping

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

_INTERFACES: dict[str, Callable[[argparse.Namespace], Mapping[str, object]]] = {
    "stream": lambda given: stream.measure(given.data),
    "http": lambda given: api.measure(given.data),
    "check": lambda given: check.measure(given.data),
    "long-posts": lambda given: long_posts.measure(given.data),
    "rules": lambda given: community.measure(given.data),
    "rewrites": lambda given: rewrites.measure(given.data),
    "desk": lambda given: desk.measure(given.postgresql),
    "report": lambda _: history.measure(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[traffic.DATA])
    parser.add_argument("--only", nargs="+", choices=_INTERFACES, default=_INTERFACES, help="by default, all")
    parser.add_argument("--postgresql", metavar="URL", help="a server on which to time the desk, in place of SQLite")
    arguments, rows = parser.parse_args(), list[dict[str, object]]()
    arguments.data = arguments.data or traffic.downloaded(*stream.CORPORA.values())
    try:
        for name in arguments.only:
            rows += ({"interface": name, "measure": m, "figure": v} for m, v in _INTERFACES[name](arguments).items())
    finally:
        show.table("Interfaces", rows)


if __name__ == "__main__":
    main()

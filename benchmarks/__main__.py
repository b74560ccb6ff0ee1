"""Prints the tables of figures in the docs, and on request writes them there."""

import argparse
import os
import re
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from benchmarks import quality, soak, speed, truth

PAGE = Path(__file__).parent.parent / "docs/benchmarks.md"
AREAS = (
    "ranking",
    "ablation",
    "numeric",
    "steady",
    "exact",
    "costs",
    "fuzzy",
    "files",
    "hardest",
    "serving",
    "interfaces",
)
SELF_CONTAINED: dict[str, Callable[[], str]] = {
    "held-out": quality.held_out_tables,
    "truth": truth.planted,
    "speed-synthetic": speed.synthetic,
    "speed-accurate": speed.accurate,
    "scaling": speed.scaling,
    "service-soak": soak.soak,
}
NEED_DATA: dict[str, Callable[[Path], str]] = {
    "quality": quality.main_tables,
    "estimates": quality.estimates,
    "speed-real": speed.real,
}


def main() -> None:
    for area in {module.name for module in iter_modules([str(Path(__file__).parent)])} & set(AREAS):
        module = import_module(f"benchmarks.{area}")
        SELF_CONTAINED.update(getattr(module, "SELF_CONTAINED", {}))
        NEED_DATA.update(getattr(module, "NEED_DATA", {}))
    known = [*NEED_DATA, *SELF_CONTAINED]
    parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(known)}; all by default")
    parser.add_argument("--data", type=Path, default=os.environ.get("ROUGHMINE_TEST_DATA"), help="holds the tables")
    parser.add_argument("--write", action="store_true", help="replace the tables in the docs")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(known):
        parser.error(f"no part is called {unknown.pop()}")
    for part in args.parts or known:
        if part in NEED_DATA and not args.data:
            print(f"Skipped {part}: it needs real tables. Name their folder with --data.", file=sys.stderr)
            continue
        tables = NEED_DATA[part](args.data) if part in NEED_DATA else SELF_CONTAINED[part]()
        print(f"## {part}\n\n{tables}\n", flush=True)
        if args.write:
            block = re.compile(rf"(?<=<!-- {part} -->\n).*?(?=<!-- end -->)", re.DOTALL)
            PAGE.write_text(block.sub(f"{tables}\n", PAGE.read_text(), count=1))


if __name__ == "__main__":
    main()

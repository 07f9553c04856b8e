"""Compare the public names in rustdoc's pages with those that each release offered.

The names are items, methods, fields, variants and trait implementations. Their signatures are
checked by scripts/check-releases, which builds each release's own programs.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

FROZEN = Path(__file__).parent.parent / "tests/frozen"
ITEM_PAGE = re.compile(r"(struct|enum|trait|fn|type|constant|static|macro)\.\w+\.html")
END_OF_MEMBERS = re.compile(
    r'id="(deref-methods|trait-implementations|synthetic-implementations|foreign-impls|implementors)'
)
MEMBER = re.compile(
    r'id="((?:method|tymethod|variant|structfield|associatedconstant|associatedtype)\.[\w.]+)'
)
IMPL = re.compile(r'id="impl-(\w+)[^"]*-for-[^"]*".*?<h3 class="code-header">(.*?)</h3>', re.DOTALL)
# The other auto traits come and go with the compiler.
AUTO_TRAITS = {"Send", "Sync", "Unpin"}


def implemented(html: str) -> set[str]:
    found = {name for name, header in IMPL.findall(html) if "!<a" not in header}
    return found - {"StructuralPartialEq"}  # It is the compiler's own, and unstable.


def names(docs: Path) -> Iterator[str]:
    for page in docs.rglob("*.html"):
        html = page.read_text(encoding="utf-8")
        # A redirect stands for a private path.
        if not ITEM_PAGE.fullmatch(page.name) or 'http-equiv="refresh"' in html:
            continue
        item = page.relative_to(docs).with_suffix("").as_posix()
        yield item
        members = END_OF_MEMBERS.split(html)[0]
        yield from (f"{item} {member}" for member in MEMBER.findall(members))
        if not page.name.startswith("trait."):
            own = html.partition('id="blanket-implementations"')[0]
            written, _, automatic = own.partition('id="synthetic-implementations"')
            traits = implemented(written) | (implemented(automatic) & AUTO_TRAITS)
            yield from (f"{item} impl {name}" for name in traits)


def breaks(released: set[str], current: set[str]) -> Iterator[str]:
    for name in sorted(released - current):
        if name.replace(" tymethod.", " method.") not in current:
            yield f"{name} is gone"
    for name in sorted(current - released):
        item, is_required, method = name.partition(" tymethod.")
        if is_required and item in released:
            yield f"{item} now requires {method}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("docs", type=Path, help="target/doc/forebay, built with every feature")
    parser.add_argument("--list", action="store_true", help="print the names, for a new release")
    args = parser.parse_args()
    current = set(names(args.docs))
    if args.list:
        print(*sorted(current), sep="\n")
        return
    faults = [
        f"{release.name}: {fault}"
        for release in FROZEN.glob("api-*.txt")
        for fault in breaks(set(release.read_text().splitlines()), current)
    ]
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
